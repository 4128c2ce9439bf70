"""Other people's players as agents: functions, networks, SB3 models, OpenSpiel bots and text."""
