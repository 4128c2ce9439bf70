-- As the last release of schema 1 wrote it: two finished games, two running and a table that waits.
-- The tokens are 'north', 'south' and 'east'.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE games (id INTEGER PRIMARY KEY, summary TEXT NOT NULL, deal TEXT NOT NULL);
INSERT INTO "games" VALUES(1,'{"number": 1, "game": "big2", "mode": "4 seats", "ended": "2026-12-31T05:06:26+00:00", "names": ["North", "South"], "winner": 0}','{"record": {"format": 1, "game": "big2", "players": 2, "bet": 3, "hands": ["3D 4C 5D 6D 7D 8D 9C TD JD QD 2C 2H 2S", "3C 3H 4H 4S 5H 6S 7H 8S 9H TS JH KS AH"], "leader": 0, "moves": ["3D 4C 5D 6D 7D", "pass", "8D 9C TD JD QD", "pass", "2C 2H 2S"], "expect": {"winner": 0, "assistant": null, "cards_left": [0, 13], "payoffs": [78, -78]}, "names": ["North", "South"]}, "sitters": [{"name": "North", "player": 1, "agent": null}, {"name": "South", "player": 2, "agent": null}], "places": [0, 1], "bet": 3, "played_for": [], "hinted": [], "number": 1}');
INSERT INTO "games" VALUES(2,'{"number": 2, "game": "big-small", "mode": "quick", "ended": "2026-12-31T05:06:26+00:00", "names": ["North", "East"], "winner": 0}','{"record": {"format": 1, "game": "big-small", "rounds": 10, "first": 0, "dealer": [[6, 5, 3, 2, 1, 9, 8, 4, 7], [7, 2, 1, 3, 6, 8, 5, 4, 9]], "moves": ["0", "big 10"], "expect": {"winner": 0, "chips": [10, 0]}, "names": ["North", "East"]}, "sitters": [{"name": "North", "player": 1, "agent": null}, {"name": "East", "player": 3, "agent": null}], "places": [0, 1], "bet": 1, "played_for": [], "hinted": [], "number": 2}');
CREATE TABLE players (
    id INTEGER PRIMARY KEY,
    token_hash TEXT UNIQUE,
    name TEXT NOT NULL,
    money INTEGER NOT NULL CHECK (money >= 0 OR id = 0)
);
INSERT INTO "players" VALUES(0,NULL,'bank',-3000);
INSERT INTO "players" VALUES(1,'dc365e79d41cfae1c3c0d969319ae62165b81b1815a86c32bbc6c64cbdf2311b','North',1078);
INSERT INTO "players" VALUES(2,'2daa8d4a05dfc643abb44c5d5966430ca30c976e437e0f786de55ffc864b9a98','South',922);
INSERT INTO "players" VALUES(3,'6bdb262b0201799aefb0ae4116c6fb88f549425e30cd85a7f75a06be246751cf','East',1000);
CREATE TABLE tables (id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT NOT NULL);
INSERT INTO "tables" VALUES(1,'{"game": "big2", "mode": "4 seats", "hints": true, "seats": [{"name": "North", "player": 1, "agent": null}, {"name": "South", "player": 2, "agent": null}, null, null], "gone": [2], "bet": 3, "deal": {"record": {"format": 1, "game": "big2", "players": 2, "bet": 3, "hands": ["3D 4C 5D 6D 7D 8D 9C TD JD QD 2C 2H 2S", "3C 3H 4H 4S 5H 6S 7H 8S 9H TS JH KS AH"], "leader": 0, "moves": ["3D 4C 5D 6D 7D", "pass"], "names": ["North", "South"]}, "sitters": [{"name": "North", "player": 1, "agent": null}, {"name": "South", "player": 2, "agent": null}], "places": [0, 1], "bet": 3, "played_for": [], "hinted": [], "number": null}, "turn": 9}');
INSERT INTO "tables" VALUES(2,'{"game": "big-small", "mode": "quick", "hints": false, "seats": [{"name": "North", "player": 1, "agent": null}, {"name": "East", "player": 3, "agent": null}], "gone": [], "bet": 1, "deal": {"record": {"format": 1, "game": "big-small", "rounds": 10, "first": 0, "dealer": [[6, 5, 3, 2, 1, 9, 8, 4, 7], [7, 2, 1, 3, 6, 8, 5, 4, 9]], "moves": ["7"], "names": ["North", "East"]}, "sitters": [{"name": "North", "player": 1, "agent": null}, {"name": "East", "player": 3, "agent": null}], "places": [0, 1], "bet": 1, "played_for": [], "hinted": [], "number": null}, "turn": 5}');
INSERT INTO "tables" VALUES(3,'{"game": "big2", "mode": "3 seats", "hints": true, "seats": [{"name": "East", "player": 3, "agent": null}, null, {"name": "Lowest 3", "player": null, "agent": "lowest"}], "gone": [], "bet": 5, "deal": null, "turn": 0}');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('tables',3);
COMMIT;
