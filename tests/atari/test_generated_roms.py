"""Random programs reach corners of the processor, timer and TIA that no game does.

ale-py runs any cartridge that has a known game's file name.
"""

import random

import ale_py
import numpy as np
import pytest
from atari_pairs import raw_pair
from atari_support import quick_only

VSYNC, VBLANK, WSYNC, HMOVE, INTIM, TIM1T = 0x00, 0x01, 0x02, 0x2A, 0x284, 0x294
LDA_IMMEDIATE, LDX_IMMEDIATE, LDA_ZERO_PAGE, STA_ZERO_PAGE = 0xA9, 0xA2, 0xA5, 0x85
LDA_ABSOLUTE, STA_ABSOLUTE, JMP, DEX, BNE, BPL = 0xAD, 0x8D, 0x4C, 0xCA, 0xD0, 0x10
NOP, BIT_ZERO_PAGE = 0xEA, 0x24
COLUP0, COLUP1, COLUPF, COLUBK = range(0x06, 0x0A)
RESM0, ENAM0 = 0x12, 0x1D  # each is followed by missile 1's and the ball's

DRAWING = [*range(0x04, 0x15), *range(0x1B, 0x2D)]
IMPLIED = bytes.fromhex("0A 2A 4A 6A 18 38 B8 D8 F8 88 8A 98 A8 AA C8 CA E8 EA 48 68 08 28")
# ORA, AND, EOR, ADC, LDA, CMP and SBC. An addressing mode is added to each.
ACCUMULATING = bytes.fromhex("00 20 40 60 A0 C0 E0")
ON_A_BYTE_OF_RAM = bytes.fromhex("06 26 46 66 C6 E6 24 84 86 A4 A6 C4 E4")
BRANCHES = bytes.fromhex("10 30 50 70 90 B0 D0 F0")
# The rules of the game whose name the cartridge borrows read these.
TETRIS_SCORE_AND_END = (0xF1, 0xF2, 0xF3)


def store(register, value):
    return [LDA_IMMEDIATE, value, STA_ZERO_PAGE, register]


def absolute(opcode, address):
    return [opcode, address % 256, address // 256]


def snippet(rng):
    byte, ram = rng.randrange(256), rng.randrange(0x80, min(TETRIS_SCORE_AND_END))
    keep, operation = [STA_ZERO_PAGE, ram], rng.choice(ACCUMULATING)
    choices = [
        (12, store(rng.choice(DRAWING), byte)),
        (3, [STA_ZERO_PAGE, rng.choice(DRAWING)]),
        (3, [STA_ZERO_PAGE, WSYNC]),
        (1, [STA_ZERO_PAGE, WSYNC, STA_ZERO_PAGE, HMOVE]),
        (2, [LDA_ZERO_PAGE, rng.randrange(14), *keep]),
        (1, [LDX_IMMEDIATE, 1 + byte % 20, DEX, rng.choice([BNE, BPL]), 0xFD]),
        (0.5, [LDA_IMMEDIATE, byte, *absolute(STA_ABSOLUTE, TIM1T + rng.randrange(4))]),
        (1, [*absolute(LDA_ABSOLUTE, INTIM + rng.randrange(2)), *keep]),
        (0.3, timer_wait(rng)),
        (3, [rng.choice(IMPLIED[:-4])]),
        (1, [rng.choice(IMPLIED[-4::2]), rng.choice(IMPLIED[-3::2]), *keep]),
        (2, [operation + 0x09, byte, *keep]),
        (2, [operation + rng.choice([0x05, 0x15]), ram, *keep]),
        (2, [*absolute(operation + rng.choice([0x19, 0x1D]), rng.randrange(0xF000, 0xFF00))]),
        (1, [operation + rng.choice([0x01, 0x11]), ram]),
        (2, [rng.choice(ON_A_BYTE_OF_RAM), ram]),
        (2, [rng.choice(BRANCHES), 2, *keep]),
    ]
    weights, snippets = zip(*choices, strict=True)
    return rng.choices(snippets, weights)[0]


def timer_wait(rng):
    start = [LDA_IMMEDIATE, rng.randrange(2, 6), *absolute(STA_ABSOLUTE, TIM1T + 2)]
    return [*start, *absolute(LDA_ABSOLUTE, INTIM), BNE, 0xFB]


def frame_start():
    code = [*store(VSYNC, 2), *[STA_ZERO_PAGE, WSYNC] * 3, *store(VSYNC, 0), *store(VBLANK, 0)]
    for address in TETRIS_SCORE_AND_END:
        code += store(address, 0)
    return [*code, LDX_IMMEDIATE, 30, STA_ZERO_PAGE, WSYNC, DEX, BNE, 0xFB]


def random_rom(seed):
    rng, code = random.Random(seed), frame_start()
    length = rng.randrange(1200, 2000)
    while len(code) < length:
        code += snippet(rng)
    return cartridge(code, rng.randbytes)


def cartridge(code, padding=bytes):
    code = bytes([*code, *absolute(JMP, 0xF000)])
    return code + padding(2044 - len(code)) + bytes([0x00, 0xF0] * 2)


@pytest.fixture
def pair_on(tmp_path, monkeypatch):
    def pair(content, game="Tetris", **arguments):
        rom = tmp_path / f"{game.lower()}.bin"
        rom.write_bytes(content)
        monkeypatch.setattr(ale_py.roms, "get_rom_path", lambda game: rom)
        return raw_pair(f"ALE/{game}-v5", **arguments)

    return pair


@pytest.mark.parametrize("seed", quick_only(range(6), range(400)))
def test_a_random_program_gives_the_same_frames(seed, pair_on):
    pair = pair_on(random_rom(seed), frameskip=(1, 4), max_episode_steps=25)
    pair.play(40, seed)
    assert len(np.unique(pair.step([0])[0])) > 10, "the program draws next to nothing"


@pytest.mark.parametrize("straight", range(80, 90))
def test_a_delay_loop_keeps_its_time_before_long_straight_code(straight, pair_on):
    """The decoder cuts straight code every 128 instructions, and one cut falls on the branch."""
    delay = [LDX_IMMEDIATE, 200, DEX, BNE, 0xFD]
    code = [*frame_start(), *store(COLUBK, 0), *delay, *[NOP] * straight, *store(COLUBK, 14)]
    pair = pair_on(cartridge([*code, *[STA_ZERO_PAGE, WSYNC] * 40]))
    pair.play(3, 0)
    assert len(np.unique(pair.step([0])[0])) > 1


def test_the_undocumented_and_with_rotation_in_decimal_mode(pair_on):
    sed, arr, php, pla = 0xF8, 0x6B, 0x08, 0x68
    code = [*frame_start(), sed, LDX_IMMEDIATE, 0xFF, 0x9A]
    for ram, value in enumerate(
        [0x04, 0x05, 0x0F, 0x40, 0x45, 0x50, 0x54, 0x99, 0xEF, 0xFF] * 2, 0x80
    ):
        code += [0x18 if ram < 0x8A else 0x38, LDA_IMMEDIATE, 0xFF, arr, value, STA_ZERO_PAGE, ram]
        code += [php, pla, STA_ZERO_PAGE, ram + 0x20]
    pair = pair_on(cartridge([*code, *[STA_ZERO_PAGE, WSYNC] * 100]), obs_type="ram")
    pair.play(2, 0)
    assert len(np.unique(pair.step([0])[0][0, :20])) > 10


def wait(cycles):
    """Any number of cycles but 1."""
    return [BIT_ZERO_PAGE, 0x80] * (cycles % 2) + [NOP] * (cycles // 2 - cycles % 2)


def reset_after_hmove(thing, hmove_at, reset_at):
    """Ends the two writes on these cycles of a line, and shows the result on the next two."""
    # The loop takes 61 cycles. An absolute store takes one more than the usual three.
    to_hmove = [LDX_IMMEDIATE, 12, DEX, BNE, 0xFD, *wait(76 + hmove_at - 61 - 3)]
    gap, strobe = reset_at - hmove_at, RESM0 + thing
    reset = absolute(STA_ABSOLUTE, strobe) if gap == 4 else [*wait(gap - 3), STA_ZERO_PAGE, strobe]
    return [
        STA_ZERO_PAGE,
        WSYNC,
        *to_hmove,
        STA_ZERO_PAGE,
        HMOVE,
        *reset,
        *[STA_ZERO_PAGE, WSYNC] * 2,
    ]


def assert_resets_land_alike(pair_on, thing, pairs):
    colours = [byte for register in (COLUP0, COLUP1, COLUPF) for byte in store(register, 14)]
    code = [*frame_start(), *colours, *store(ENAM0 + thing, 2), *[STA_ZERO_PAGE, WSYNC] * 6]
    for cycles in pairs:
        case = reset_after_hmove(thing, *cycles)
        if len(code) % 256 > 240:  # a branch across a page would take longer
            code += [NOP] * (-len(code) % 256)
        code += case
    pair = pair_on(cartridge([*code, *store(ENAM0 + thing, 0), *[STA_ZERO_PAGE, WSYNC] * 60]))
    pair.play(1, 0)
    return set(np.nonzero(pair.step([0])[0][0].any(axis=2))[1].tolist())


@pytest.mark.parametrize(("thing", "columns"), [(0, {8}), (1, {3}), (2, {3, 5, 6, 10})])
def test_the_resets_that_drift_after_an_hmove(thing, columns, pair_on):
    drifting = [(3, 6), (3, 9), (3, 10), (3, 23), (2, 20), (5, 23)]
    near = [(hmove + 1, reset + shift) for hmove, reset in drifting for shift in (1, 2)]
    assert columns <= assert_resets_land_alike(pair_on, thing, [*drifting, *near, (3, 7), (3, 22)])


@pytest.mark.marathon
@pytest.mark.parametrize("thing", range(3))
@pytest.mark.parametrize("hmove_at", range(24))
def test_every_reset_after_an_hmove(thing, hmove_at, pair_on):
    pairs = [(hmove_at, hmove_at + gap) for gap in range(3, 28)]
    assert len(assert_resets_land_alike(pair_on, thing, pairs)) > 1


def random_dpc_rom(seed):
    """Works the chip's registers, mostly those of its three voices, and keeps what it reads."""
    rng, code = random.Random(seed), frame_start()
    while len(code) < 3000:
        fetcher = rng.choice([*range(8), *[5, 6, 7] * 3])
        value = rng.choice([rng.randrange(256), rng.randrange(6), 0x10])
        source = rng.choice([0x1000 + 8 * rng.randrange(8) + fetcher, 0x1005])
        ram = rng.randrange(0xD0, 0xF0)
        # Adding to a byte of RAM keeps a trace of every read.
        read = [*absolute(LDA_ABSOLUTE, source), 0x65, ram, STA_ZERO_PAGE, ram]
        target = 0x1040 + 8 * rng.choice([*range(8), 0, 1, 3]) + fetcher
        write = [LDA_IMMEDIATE, value, *absolute(STA_ABSOLUTE, target)]
        code += rng.choices([read, write, [STA_ZERO_PAGE, WSYNC] * rng.randrange(1, 4)], [6, 2, 2])[
            0
        ]
    # The chip's registers take the first 128 addresses.
    bank = bytes(0x80) + bytes([*code, *absolute(JMP, 0xF080)])
    bank += bytes(4092 - len(bank)) + bytes([0x80, 0xF0] * 2)
    return bank * 2 + rng.randbytes(2048 + 255)


@pytest.mark.parametrize("seed", quick_only([0], range(30)))
def test_a_random_program_on_the_display_processor_chip(seed, pair_on):
    pair = pair_on(random_dpc_rom(seed), "Pitfall2", obs_type="ram", max_episode_steps=400)
    pair.play(450, seed)
    assert len(np.unique(pair.step([0])[0][0, 0x50:0x70])) > 10, "the program reads next to nothing"
