// Each game draws its own part of a table. `now` is { deal, me, myTurn, revealing }.
//
//   blurb, cover()          its place in the lobby
//   keyHelp                 a line on its keys
//   loss                    { unit, decimals, small }: how the coach's figures are shown
//   score(deal, seat)       on a seat's name plate
//   holding(now, seat)      a seat's cards, as others see them
//   centre(now)             the middle of the table
//   controls(now, hint)     the visitor's own cards and buttons
//   keys(now)               actions by key
//   decisionsMade(deal, me) a count that rises once the visitor's picks are out of date
//   standing                { title, of(deal) }: a number for each seat, for the chart
//   switches()              for the toolbar, if it has any
//   describe(move)          a move in words
//   takeHint(move)          sets the controls to a hinted move
//   totals(deal), result(deal), log(deal)
//                           a finished game in short and in full, and the moves so far

import * as bigSmall from "./big-small.js";
import * as big2 from "./big2.js";

export const GAMES = { big2, "big-small": bigSmall };
