"""No message holds a card that is hidden from its reader."""

import json
import re
from urllib.error import HTTPError

import pytest

from tests.room import deals
from tests.room.clients import fetch, mover, play, play_out, refused, seated

CARD = re.compile(r"\b[2-9TJQKA][DCHS]\b")


def test_big2_sends_only_a_seats_own_cards_and_those_played(room):
    *players, observer = clients = room.visitors(4)
    observer.ask("go", table=seated("big2", *players))
    players[0].ask("deal")
    asker = mover(*players)
    asker.ask("hint")
    asker.until(lambda table: table["hint"])
    play_out(*players)
    record = json.loads(fetch(f"{room.url}/games/1.jsonl"))
    assert (record["people"], record["hinted"]) == ([0, 1, 2], [0])
    for client, hand in zip(clients, [*record["hands"], ""], strict=True):
        client.look()
        seen = set()
        for message in client.heard[1:]:  # the first has a random token, and comes before the deal
            made = max(message.get("turn", 0) - 1, 0)
            known = CARD.findall(" ".join([hand, *record["moves"][:made]]))
            if made == len(record["moves"]):
                known = CARD.findall(" ".join(record["hands"]))
            cards = set(CARD.findall(json.dumps(message)))
            assert cards <= set(known)
            seen |= cards
        assert len(seen) == 39


def overheard(serve, stack_deck, folder, record, moves):
    """All that seat 1 and an observer hear of a game, but for their tokens and the time."""
    room = serve(data=folder)
    north, *others = room.visitors(3)
    others[1].ask("go", table=seated(record["game"], north, others[0]))
    stack_deck(record)
    north.ask("deal")
    play([north, others[0]], moves)
    for client in others:
        client.look()
    return [
        [message | {"clock": None} for message in client.heard if message["type"] == "table"]
        for client in others
    ]


OTHER_HAND = "3D 4D 5C 6C 7C 8C 9D TC JC QC KC AC 2D"
OTHER_DECKS = [[6, 5, 1, 2, 3, 4, 7, 8, 9], [7, 9, 8, 6, 5, 4, 3, 2, 1]]
ROUNDS = ["4", "big 2", "9", "small 1"]


@pytest.mark.parametrize(
    "games",
    [
        [
            (deals.SWEEP, ["3D", "3C", "pass"]),
            (deals.SWEEP | {"hands": [OTHER_HAND, deals.SWEEP["hands"][1]]}, ["3D", "3C", "pass"]),
        ],
        [(deals.DUEL, [*ROUNDS, "0"]), (deals.DUEL | {"dealer": OTHER_DECKS}, [*ROUNDS, "10"])],
    ],
    ids=["big2", "big-small"],
)
def test_games_that_differ_only_in_hidden_cards_sound_the_same(serve, stack_deck, tmp_path, games):
    first, second = (
        overheard(serve, stack_deck, tmp_path / str(index), *game)
        for index, game in enumerate(games)
    )
    assert first == second
    assert first[0][-1]["turn"] == len(games[0][1]) + 1


def test_a_running_game_is_not_in_the_archive(room):
    north, south = room.visitors(2)
    seated("big2", north, south)
    north.ask("deal")
    assert (fetch(f"{room.url}/games"), fetch(f"{room.url}/games.jsonl")) == ("[]", "")
    for path in ("games/1", "games/1.jsonl", "games/1/review"):
        with pytest.raises(HTTPError, match="404"):
            fetch(f"{room.url}/{path}")
    with refused("no finished game 1"):
        north.ask("retry", game=1, moves=0, seat=0)


def test_a_token_is_sent_to_its_owner_alone_and_never_stored(room, tmp_path):
    north, south = room.visitors(2)
    seated("big2", north, south)
    south.look()
    assert len(north.token) >= 43
    assert north.token not in json.dumps(south.heard)
    room.stop()
    assert all(
        north.token.encode() not in file.read_bytes() for file in (tmp_path / "room").iterdir()
    )
