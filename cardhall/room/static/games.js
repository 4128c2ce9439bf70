// Each game draws its own part of a table. `now` is { deal, me, myTurn, revealing }.
//
//   blurb, cover()          its place in the lobby
//   help                    its rules, in a few paragraphs
//   score(deal, seat)       on a seat's name plate
//   holding(now, seat)      a seat's cards, as others see them
//   centre(now)             the middle of the table
//   controls(now, hint)     the visitor's own cards and buttons
//   keys(now)               actions by key
//   switches()              for the toolbar, if it has any
//   describe(move)          a move in words
//   prepare(move)           sets the controls to a hinted move
//   result(deal), log(deal)

import * as bigSmall from "./big-small.js";
import * as big2 from "./big2.js";

export const GAMES = { big2, "big-small": bigSmall };
