-- A Taiwanese table whose game South missed the end of, that game tried again, and a raised bet.
-- The tokens are 'north' and 'south'.
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE games (id INTEGER PRIMARY KEY, summary TEXT NOT NULL, deal TEXT NOT NULL);
INSERT INTO "games" VALUES(1,'{"number": 1, "game": "big2", "mode": "4 seats", "preset": "taiwan", "retry": null, "ended": "2026-12-31T05:33:21+00:00", "names": ["North", "South"], "winner": 0}','{"record": {"format": 2, "game": "big2", "preset": "taiwan", "players": 2, "bet": 1, "hands": ["3C 4C 5D 5C 5H 6C 7C 8D 9D 9C 9H 9S TS", "TD JD QD KD KH AD AC AH AS 2D 2C 2H 2S"], "leader": 0, "moves": ["3C 4C 5C 6C 7C", "pass", "5D 5H", "pass", "8D", "pass", "9D 9C 9H 9S TS"], "expect": {"winner": 0, "assistant": null, "cards_left": [0, 13], "payoffs": [3328, -3328]}, "names": ["North", "South"]}, "sitters": [{"name": "North", "player": 1, "agent": null}, {"name": "South", "player": 2, "agent": null}], "places": [0, 1], "bet": 1, "played_for": [], "hinted": [], "number": 1, "versions": {}, "retry": null}');
CREATE TABLE missed_games (
        player INTEGER, game INTEGER, notice TEXT NOT NULL, PRIMARY KEY (player, game)
    );
INSERT INTO "missed_games" VALUES(2,1,'your game at table 1 was played out while you were away: you lost 3,328 in points');
CREATE TABLE players (
        id INTEGER PRIMARY KEY,
        token_hash TEXT UNIQUE,
        name TEXT NOT NULL,
        money INTEGER NOT NULL CHECK (money >= 0 OR id = 0)
    );
INSERT INTO "players" VALUES(0,NULL,'bank',-2000);
INSERT INTO "players" VALUES(1,'dc365e79d41cfae1c3c0d969319ae62165b81b1815a86c32bbc6c64cbdf2311b','North',1000);
INSERT INTO "players" VALUES(2,'2daa8d4a05dfc643abb44c5d5966430ca30c976e437e0f786de55ffc864b9a98','South',1000);
CREATE TABLE reviews (game INTEGER PRIMARY KEY, review TEXT NOT NULL);
INSERT INTO "reviews" VALUES(1,'{"decisions": [{"number": 1, "seat": 0, "played": "3C 4C 5C 6C 7C", "better": "3C 4C 5H 6C 7C", "lost": -14.525056365, "margin": 10.405400344, "kind": "led too high", "mistake": false}, {"number": 2, "seat": 1, "played": "pass", "better": "TD JD QD KD AD", "lost": 3.824677582, "margin": 0.78640811, "kind": "passed and should have played", "mistake": true}, {"number": 3, "seat": 0, "played": "5D 5H", "better": "5D 5H", "lost": 0.0, "margin": 0.0, "kind": null, "mistake": false}, {"number": 4, "seat": 1, "played": "pass", "better": "KH 2D 2C 2H 2S", "lost": 3.724443046, "margin": 0.289785153, "kind": "passed and should have played", "mistake": true}, {"number": 5, "seat": 0, "played": "8D", "better": "8D 9D 9C 9H 9S", "lost": -167.258210161, "margin": 188.025207768, "kind": "led the wrong size", "mistake": false}, {"number": 6, "seat": 1, "played": "pass", "better": "TD JD QD KD AD", "lost": 54.508198703, "margin": 50.929138138, "kind": "passed and should have played", "mistake": true}, {"number": 7, "seat": 0, "played": "9D 9C 9H 9S TS", "better": "9D 9C 9H 9S TS", "lost": 0.0, "margin": 0.0, "kind": null, "mistake": false}]}');
CREATE TABLE tables (id INTEGER PRIMARY KEY AUTOINCREMENT, state TEXT NOT NULL);
INSERT INTO "tables" VALUES(1,'{"game": "big2", "mode": "4 seats", "hints": true, "seats": [{"name": "North", "player": 1, "agent": null}, {"name": "South", "player": 2, "agent": null}, null, null], "preset": "taiwan", "practice": false, "gone": [], "timed_away": [], "bet": 1, "accepted": [[1, 1], [2, 1]], "scores": [{"name": "North", "player": 1, "games": 1, "points": 3328}, {"name": "South", "player": 2, "games": 1, "points": -3328}], "last_game": 1, "deal": {"record": {"format": 2, "game": "big2", "preset": "taiwan", "players": 2, "bet": 1, "hands": ["3C 4C 5D 5C 5H 6C 7C 8D 9D 9C 9H 9S TS", "TD JD QD KD KH AD AC AH AS 2D 2C 2H 2S"], "leader": 0, "moves": ["3C 4C 5C 6C 7C", "pass", "5D 5H", "pass", "8D", "pass", "9D 9C 9H 9S TS"], "expect": {"winner": 0, "assistant": null, "cards_left": [0, 13], "payoffs": [3328, -3328]}, "names": ["North", "South"]}, "sitters": [{"name": "North", "player": 1, "agent": null}, {"name": "South", "player": 2, "agent": null}], "places": [0, 1], "bet": 1, "played_for": [], "hinted": [], "number": 1, "versions": {}, "retry": null}, "turn": 8}');
INSERT INTO "tables" VALUES(2,'{"game": "big2", "mode": "2 seats", "hints": true, "seats": [{"name": "North", "player": 1, "agent": null}, {"name": "Champion 2", "player": null, "agent": "champion-v2"}], "preset": "taiwan", "practice": true, "gone": [], "timed_away": [], "bet": 1, "accepted": [], "scores": [], "last_game": null, "deal": {"record": {"format": 2, "game": "big2", "preset": "taiwan", "players": 2, "bet": 1, "hands": ["3C 4C 5D 5C 5H 6C 7C 8D 9D 9C 9H 9S TS", "TD JD QD KD KH AD AC AH AS 2D 2C 2H 2S"], "leader": 0, "moves": ["3C 4C 5C 6C 7C", "pass"], "names": ["North", "champion-v2"]}, "sitters": [{"name": "North", "player": 1, "agent": null}, {"name": "Champion 2", "player": null, "agent": "champion-v2"}], "places": [0, 1], "bet": 1, "played_for": [0, 1], "hinted": [], "number": null, "versions": {}, "retry": {"game": 1, "moves": 2}}, "turn": 1}');
INSERT INTO "tables" VALUES(3,'{"game": "big2", "mode": "4 seats", "hints": true, "seats": [{"name": "North", "player": 1, "agent": null}, {"name": "South", "player": 2, "agent": null}, null, null], "preset": null, "practice": false, "gone": [], "timed_away": [], "bet": 5, "accepted": [[1, 1], [2, 3]], "scores": [], "last_game": null, "deal": null, "turn": 0}');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('tables',3);
COMMIT;
