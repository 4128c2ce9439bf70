"""Names the agents that ship with cardhall. None is imported before it is loaded."""

from cardhall.agents.catalog import catalog_of, register
from cardhall.envs import big2, big_small

_BIG2 = {
    "lowest": ("baselines:lowest", "Leads its lowest single; follows with its weakest set."),
    "greedy": ("baselines:greedy", "Leads the weakest of its largest sets; follows as lowest."),
    "expert-v1": ("expert:expert", "Plans its hand, counts cards, runs out and blocks."),
    "champion-v1": ("champion:champion_v1", "A network that learned by self-play."),
    "champion-v2": ("champion:champion_v2", "A network that learned many rule sets by self-play."),
    "search-v1": ("search:Search", "champion-v1 with look-ahead, in guesses at the hidden hands."),
    "search-v2": ("search:SearchV2", "champion-v2 with look-ahead, which plans its endgames."),
}
_BIG_SMALL = {
    "counter": ("baselines:counter", "High cards on low dealer cards; only bets that cannot lose."),
    "kelly-v1": ("baselines:kelly", "Cards as counter; stakes in proportion to its edge."),
    "bluffer-v1": ("baselines:bluffer", "Mixes high and low cards; bets as counter."),
    "shield-v1": ("baselines:shield", "Plays the equal card; goes all in when behind."),
    "expert-v1": ("expert:expert", "Mixes, reads the opponent, and stakes by the score."),
    "champion-v1": ("champion:Champion", "Close to equilibrium: solves a matrix game each round."),
    "champion-v2": ("champion:ChampionV2", "Closer still: solves the last rounds, looks ahead."),
}


def register_builtin_agents() -> None:
    for game, package, agents, baselines in (
        (big2.GAME, "cardhall.agents.big2", _BIG2, ("lowest", "greedy")),
        (big_small.GAME, "cardhall.agents.big_small", _BIG_SMALL, ("random", "counter")),
    ):
        for name, (source, description) in agents.items():
            register(game, name, f"{package}.{source}", description)
        catalog_of(game).baselines = baselines
        catalog_of(game).features = f"{package}.features:Features"
        catalog_of(game).advisor = f"{package}.advisor:assess"
    catalog_of(big2.GAME).variants = tuple({"players": players} for players in (4, 4, 4, 4, 3, 2))
