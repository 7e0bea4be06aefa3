"""A player that walks to things and uses them, and so gets where random actions rarely do."""

import collections

import numpy as np

LEFT, RIGHT, FORWARD, PICK_UP, DROP, TOGGLE, DONE = range(7)
AHEAD = ((1, 0), (0, 1), (-1, 0), (0, -1))


class Guide:
    """It looks at one of MiniGrid's own envs."""

    def __init__(self, env, seed):
        self.env, self.random = env.unwrapped, np.random.default_rng(seed)
        self.plan, self.grid = [], None

    def action(self):
        if self.random.random() < 0.02:
            self.plan = [self.random.integers(7)]
        if not self.plan or self.grid is not self.env.grid:
            self.plan, self.grid = self.errand(), self.env.grid
        return int(self.plan.pop(0) % self.env.action_space.n)

    def errand(self):
        errands = collections.defaultdict(list)
        for place, way in self.ways_to_face().items():
            for ending, weight in self.uses(self.env.grid.get(*place), place):
                errands[weight].append(way + ending)
        weights = np.array([*errands] or [1], float)
        chosen = errands.get(self.random.choice(weights, p=weights / weights.sum()), [[LEFT]])
        return chosen[self.random.integers(len(chosen))]

    def uses(self, thing, place):
        carrying = self.env.carrying
        if thing is not None and place == getattr(self.env, "target_pos", None):
            yield [DONE], 25
        if thing is None:
            yield from [([DROP], 3)] if carrying else [([FORWARD], 1)]
            if place == getattr(self.env, "success_pos", None):
                yield [FORWARD], 2
        elif thing.type in ("goal", "lava"):
            yield [FORWARD], 50 if thing.type == "goal" else 5
        elif thing.type == "door":
            fits = carrying and (carrying.type, carrying.color) == ("key", thing.color)
            opens = not thing.is_open and (fits or not thing.is_locked)
            yield from [([TOGGLE], 30 if opens else 0.5), ([DONE], 0.6)]
        elif thing.type != "wall":
            yield [PICK_UP], 0.2 if carrying else 40 if thing is getattr(self.env, "obj", 0) else 9
            yield from [([TOGGLE], 20 if thing.contains else 0.7), ([DONE], 0.8)]

    def ways_to_face(self):
        grid, start = self.env.grid, (*map(int, self.env.agent_pos), int(self.env.agent_dir))
        ways, faced, queue = {start: []}, {}, collections.deque([start])
        while queue:
            x, y, direction = pose = queue.popleft()
            front = x + AHEAD[direction][0], y + AHEAD[direction][1]
            if not (0 <= front[0] < grid.width and 0 <= front[1] < grid.height):
                continue
            faced.setdefault(front, ways[pose])
            moves = {LEFT: (x, y, (direction - 1) % 4), RIGHT: (x, y, (direction + 1) % 4)}
            if (thing := grid.get(*front)) is None or getattr(thing, "is_open", False):
                moves[FORWARD] = *front, direction
            for action, after in moves.items():
                if after not in ways:
                    ways[after] = [*ways[pose], action]
                    queue.append(after)
        return faced


def play_guided(pair, steps, seed=0):
    guides = [Guide(env, seed + index) for index, env in enumerate(pair.reference.envs)]
    for _ in range(steps):
        pair.step(np.array([guide.action() for guide in guides]))
    return pair.played


def described(value):
    """MiniGrid's objects as plain values that can be compared."""
    if isinstance(value, list | tuple | np.ndarray):
        return [described(each) for each in value]
    if type(value).__module__.startswith("minigrid.") and hasattr(value, "__dict__"):
        # Rooms refer to their neighbours.
        parts = {name: each for name, each in vars(value).items() if name != "neighbors"}
        return type(value).__name__, {name: described(parts[name]) for name in sorted(parts)}
    return value
