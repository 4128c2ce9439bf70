"""`cardhall review`: where each player of some recorded games lost points. Also `--review`."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from operator import contains
from pathlib import Path

from platformdirs import user_state_path

from cardhall.agents import move_values
from cardhall.cli import arguments, output
from cardhall.envs.core.seeds import derive_seed
from cardhall.envs.records import read
from cardhall.support.files import writing
from cardhall.train.arena import Reviews, Score
from cardhall.train.arena.reviewing import TOP, Reviewer, count_records, review_players
from cardhall.train.workers import Workers


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("review", help="show where the points went in recorded games")
    parser.add_argument("file", metavar="FILE", help="records as JSON Lines; - for stdin")
    parser.add_argument("--player", metavar="NAME", help="only this one (default: each)")
    parser.add_argument(
        "--top", type=int, default=TOP, metavar="N", help=f"costliest moves (default: {TOP})"
    )
    arguments.add_workers(parser)
    arguments.add_formats(parser)
    figure = partial(arguments.picture_path, (".png", ".svg", ".pdf"))
    parser.add_argument("--plot", type=figure, metavar="FILE", help="also draw the points by kind")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    with Workers(args.workers, args.ray) as workers:
        reviewer = Reviewer(workers, args.top, progress=True, keeps_rows=args.csv)
        reviews = review_players(args.file, args.player, reviewer)
    whole = [each.as_dict() for each in reviews.values()]
    if not output.print_as_data(args, reviews.decisions, whole):
        print(reviews)
    if args.plot:
        reviews.plot().savefig(args.plot)


@contextmanager
def records_to_review(args: argparse.Namespace) -> Iterator[Path | None]:
    """Where `evaluate` records. Unless the user named a file, it lasts only until the review ends.

    The same command gets the same file, so that a match that stopped can be resumed.
    """
    if args.review:
        opening = args.game.engine(1, seed=0, **arguments.rules_from(args)).view()
        move_values(args.game, opening, guesses=1)  # with no champion, fails before the match
    if args.record is not None or not args.review:
        yield args.record
        return
    match = args.game.name, args.agent, args.runs, args.compare, args.against, args.rule
    key = derive_seed(args.seed, ascii((Path.cwd(), match, args.games, args.precision)))
    path = user_state_path("cardhall") / "matches" / f"review-{key:x}.jsonl"
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not args.resume:
            path.unlink(missing_ok=True)
    yield path
    path.unlink()


def review_matches(
    args: argparse.Namespace, path: Path, matches: list[list[Score]]
) -> list[Reviews]:
    """Of each match's scored agents. The matches' games are the last of the file, in order."""
    played = [[run for score in each for run in score.runs or [score]] for each in matches]
    counts = [sum(score.games for score in each) for each in played]
    records = islice(
        enumerate(read(path), 1), max((count_records(path) or 0) - sum(counts), 0), None
    )
    reviews = []
    with Workers(args.workers, args.ray) as workers:
        reviewer = Reviewer(workers, progress=True, keeps_rows=False)
        for scores, count in zip(played, counts, strict=True):
            wanted = partial(contains, [score.deals.agent for score in scores if score.deals])
            reviews.append(Reviews.of(reviewer.run(islice(records, count), count, wanted)))
    return reviews
