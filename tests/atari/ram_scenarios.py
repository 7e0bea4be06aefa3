"""RAM writes that take each Atari game to states that random play does not reach.

Play a scenario on two emulators, with a frame skip of 1. For each item of `frames()`, make its
writes, play one frame of NOOP and compare the reward, lives and ending. If the game has ended,
reset it without a seed and go on.

With seed 0, every scenario reaches an ending, and every one but Klax's a reward: Klax keeps its
score in the cartridge, where these writes do not reach.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass

Writes = dict[int, int]  # values by their index in the 128 bytes of RAM
Script = list[Writes]

# Each line has a game (with a mode, where that changes the rules), the bytes of its score, the
# other bytes that its rules read, and any number of scripts. Addresses and values are hexadecimal,
# and RAM starts at 80. A script's frames are separated by commas, and "*9" repeats one nine times.
# A line without a name has more scripts for the game above it.
#
# The game runs for a frame before the rules see a write, so a script may set a counter one short
# of the value that a rule wants, or also set the bytes that the game would copy over it.
_TABLE = """
adventure         |             | E0 B9    | E0=02 | B9=12
air_raid          | AA A9 A8    | A7       | A7=FF
alien             | 8B 89 87 85 83 | C0    | C0=00 | 8B=80 89=08 87=80
amidar            | D9-DB       | D6       | D6=80
assault           | 80-82       | E5       | E5=00
asterix           | DE-E0       | D3       | C5=01 C7=02 D3=01
asteroids         | BD BE       | BC       | BC=00
atlantis          | A1-A3       | F1       | D4-DA=05 A2=55
atlantis2         | A1-A3       | F1       | D4-DA=05 A2=55
backgammon        |             |          | 81-9B=00 80=F1 81=07 9B=08 | 80-9B=00 81=F9 9B=F8 8E=0F
bank_heist        | D8-DA       | D5       | CE=02 D5=00
basic_math        | 84          |          | 86=FF
battle_zone       | 9D 9E       | BA       | BA=00 | 9D=A0 9E=A1, 9D=10 9E=1A
beam_rider        | 89-8B       | 85       | 85=FF | 85=04, 85=03 8C=00, 85=03 8C=01, 85=02 8C=02
berzerk           | DD-DF       | DA       | DA=FF
blackjack         | 89          |          | 86=0B 89=BB | 86=09 89=99, 86=10 89=00
bowling           | A1 A6       |          | A4=11
boxing            | 92 93       |          | 92=C0 | 93=C0 | 92=00 93=A0 | 90=0B 91=00
breakout          | CC CD       | B9       | B9=05, B9=00
carnival          | AD AE       |          | 83=00
casino            | 8C 95       | 9E       | 8C=00 95=00 | D4=03 95=01 9E=AA | D3=80 9E=01
                  |             |          | D3=00 9E=00 95=10, 95=20, D3=80 9E=00 95=25, D3=00
centipede         | F4-F6       | ED       | A6=40
chopper_command   | EC EE       | E4       | C2=01 E4=01, E4=00
crazy_climber     | 82-85       | AA       | AA=00
crossbow          | 8B-8D       |          | E7=82
darkchambers      |             |          | D5=04, D5=03 | CC=99 CF=98, CF=99, CC=00 | CA=20
defender          | 9C-A1       | C2       | C2=00
demon_attack      | 81 83 85    | F2       | F2=00 F1=BD | 81=AB 83=CD 85=EA
donkey_kong       | 87 88       | A3       | A3=00 8F=03 8B=20
double_dunk       | F6 F7       |          | 8D=C0 F6=24 F7=00 | 8D=C0 F6=00 F7=24
earthworld        | A7          |          | A7=10
elevator_action   | 87-89       | 83       | 83=00 81=01
enduro            | AB-AD       |          | AF=FF | AD=00, AD=01, AD=02
entombed          | E3          | C7       | C7=04
et                | DF-E1       | E5       | E5=FF 80=08 | E5=7F
fishing_derby     | BD BE       |          | BD=99 BE=00 | BD=00 BE=99
flag_capture      | EA          |          | EB=00
freeway           | E7          |          | 81=FF E9=1F
frogger           | CC CE       | D0       | D0=FF
frostbite         | C8-CA       | CC       | CC=00 F1=80
galaxian          | AC-AE       | B9       | BF=80
gopher            | B0-B2       | B4       | B4=08
gravitar          | 87-89       | 84       | 81=01 | 81=00 84=02
hangman           |             |          | EB=01 | EC=01 | F1=FF, F1=00
haunted_house     | 82          | 96       | 96=00 | 99=44
hero              | B7-B9       | B3       | B3=00
human_cannonball  | B6 B7       |          | B6=07 B7=00 | B6=00 B7=07
ice_hockey        | 8A 8B       |          | 86=00 87=00
jamesbond         | DC-DE       | 86       | 86=00 8C=68
journey_escape    | 90-92       |          | 95=00 96=00 | 90-92=00, 90=05 91=00 92=00
kaboom            | A3-A5       | A1       | A1=00 | A3=99 A4=99 A5=99 | A3=99 A4=98 A5=99
kangaroo          | A7 A8       | AD       | AD=FF
keystone_kapers   | 9B 9C       | 96       | 96=00 88=00
king_kong         | 82 83       | EE       | EE=00
klax              |             |          | A8=04 B3-CB=01
                  |             |          | A8=04 B3-CB=01 B3=06, A8=04 B3=0A, A8=04 B3=0E
koolaid           | 80 81       |          | D1=80
krull             | 9C-9E       | 9F       | 9F=00 A2=03 80=80
kung_fu_master    | 98-9A       | 9D       | 9D=FF
laser_gates       | 80-82       |          | 83=00
lost_luggage      | 94-96       | CA       | CA=00 C8=0A A5=00 A9=00
mario_bros        | 89 8A       | 87       | 87=00
miniature_golf    | 87 88       |          | AF=01 88=04, 88=00 87=98, 87=02, AF=02, 87=09, AF=00
montezuma_revenge | 93-95       | BA       | BA=00 82=05
mr_do             | 82 83       | DB       | DA=40
ms_pacman         | F8-FA       | FB       | FB=00 9E=8F A7=52
name_this_game    | C4-C6       | C7       | C7=08
othello           | CE D0       |          | C0=00 *51
pacman            | CC CE D0    | 98       | 98=00 E4=40
phoenix           | C7-C9       | CB       | CC=80
pitfall           | D5-D7       | 80       | 80=00 9E=01 | 80=A0 9E=00, 80=80 9E=00
pitfall2          | C7-C9       |          | C7=19 C8=90 C9=00
pong              | 8D 8E       |          | 8D=15 8E=00 | 8D=00 8E=15
pooyan            | 88-8A       | 96       | 96=00 98=05
private_eye       | C8-CA       |          | C2=02
qbert             | D9-DB       | 88       | 88=FF, 88=FE DB=55 | 88=FF, 88=02
riverraid         | CD CF D1 D3 D5 D7 | C0 | C0=59, C0=58 | CD=48 CF=50 D1=08 D3=10 D5=18 D7=20
road_runner       | C9-CC       | C4       | C4=00 B9=02 BD=00 | C4=00 B9=00 BD=01 C5=01
robotank          | B5 B6       | A8       | A8=00 B4=FF
seaquest          | B8-BA       | BB       | A3=01
sir_lancelot      | 9E-A0       | A9       | A9=00 A7=A0
skiing            | E8-EA       |          | 91=FF
solaris           | DC-DE       | D9       | D9=00
space_invaders    | E6 E8       | C9       | 98=80 | C9=00
space_war         | A7          |          | A7=10 | 80=00
star_gunner       | 83-86       | 87       | 87=05, 87=00
superman          | E2 E3       |          | 9F=40 80=AC 81=F2 E2=34 E3=12
surround          | F6 F7       |          | F6=10 F7=00 | F6=00 F7=10
tennis            | C5 C6       |          | C7=07 C8=06 | C7=06 C8=07 | C7=06 C8=04 | C7=04 C8=06
                  |             |          | C7=05 C8=03, C7=03 C8=05, C7=06 C8=05, C7=05 C8=06
tetris            | F1 F2       |          | F3=80
tic_tac_toe_3d    |             |          | FF=F3 FE=10 E1=08 | FF=F3 FE=10 E1=00 | 9A-D9=01 DB=01
time_pilot        | 8D 8F       | 8B       | A0=01 | 80=02 8B=02, 80=01 8B=01
trondead          | BD-BF       | C8       | C8=05
turmoil           | 89 8A D3    | B9       | B9=00 C5=01
tutankham         | 9A 9C       | 9E       | 9E=00 81=00 | 9E=00 81=84
up_n_down         | 80-82       | 86       | 94=00 86=50 | 94=00 86=40
venture           | C7 C8       | C6       | C6=00 CD=FF BF=80
video_checkers    |             |          | 80-A1=00 A2=10 E9=00 | 80-A1=00 A2=90 88=10 A3=00
video_checkers:11 |             |          | 80-A2=00 81=20 A2=A0 E9=00 | 80-A2=00 81=20 E9=00
video_chess       |             |          | E1=82 EE=00 | E1=82 EE=01
video_cube        |             |          | A0-D5=01 | A0-DE=01 A1=02 | DB=FF, DB=00
video_pinball     | B0 B2 B4    | 99 A8    | AF=01
wizard_of_wor     | 86 88       | 8D D7    | 8D=00 83=01 | 86=99 88=79, 86=00 88=80
word_zapper       |             | DC       | CF=01 DC=FF | CF=01 DE=00 | CF=01 DC=00, CF=00 DC=01
yars_revenge      | E0-E2       | 9E       | 9E=00
zaxxon            | E8 E9       | EA       | EA=08
"""

# Many games are still clearing their RAM on the first frames after a reset.
_PAUSE: Script = [{}] * 3
_RANDOM_FRAMES = 40


@dataclass(frozen=True)
class Scenario:
    game: str  # as ale-py names its ROM
    mode: int | None
    score: list[int]
    others: list[int]
    scripts: list[Script]

    def frames(self, seed: int = 0) -> Iterator[Writes]:
        """The writes to make before each frame."""
        rng = random.Random(f"{self.game} {seed}")
        # Scripts come first, because wild values can leave a game in a state that ignores them.
        for script in self.scripts:
            yield from _PAUSE + script
        for script in self.scripts:
            for near_miss in _near_misses(script):
                yield from _PAUSE + near_miss
        yield from _PAUSE
        for value in (0x00, 0x09, 0x98, 0x99, 0x00, 0x0A):  # rolls over, and is blanked
            yield dict.fromkeys(self.score, value)
        for index in self.others:
            for value in (*range(9, -1, -1), 0xFF):  # loses every life
                yield {index: value}
        for _ in range(_RANDOM_FRAMES):
            yield {index: _any_value(rng) for index in self.score + self.others}


def _near_misses(script: Script) -> Iterator[Script]:
    """The script with one byte slightly wrong, which tests each part of a condition."""
    written = dict.fromkeys(write for writes in script for write in writes.items())
    for index, value in written:
        if (index - 1, value) in written and (index + 1, value) in written:
            continue  # the inside of a range
        for wrong in ((value - 1) % 256, (value + 1) % 256, value ^ 0x10):
            yield [
                writes | {index: wrong} if writes.get(index) == value else writes
                for writes in script
            ]


def _any_value(rng: random.Random) -> int:
    digit, decimal = rng.randrange(10), 16 * rng.randrange(10) + rng.randrange(10)
    return rng.choice([digit, decimal, rng.randrange(256)])


def _indices(addresses: str) -> list[int]:
    indices: list[int] = []
    for word in addresses.split():
        first, _, last = word.partition("-")
        indices += range(int(first, 16) - 0x80, int(last or first, 16) - 0x80 + 1)
    return indices


def _script(text: str) -> Script:
    script: Script = []
    for frame in text.split(","):
        assignments, _, repeats = frame.partition("*")
        writes: Writes = {}
        for assignment in assignments.split():
            addresses, value = assignment.split("=")
            writes |= dict.fromkeys(_indices(addresses), int(value, 16))
        script += [writes] * int(repeats or 1)
    return script


def _scenarios() -> list[Scenario]:
    scenarios: list[Scenario] = []
    for line in _TABLE.strip().splitlines():
        name, score, others, *scripts = (cell.strip() for cell in line.split("|"))
        if name:
            game, _, mode = name.partition(":")
            scenarios.append(
                Scenario(game, int(mode) if mode else None, _indices(score), _indices(others), [])
            )
        scenarios[-1].scripts.extend(map(_script, scripts))
    return scenarios


SCENARIOS = _scenarios()
