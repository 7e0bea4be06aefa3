// The games of ale-py 0.12.1. Where one is read oddly, ALE reads it so.
//
// Unless its row says otherwise, a game is for NTSC and the left joystick, takes all actions, has
// only mode 0 and difficulty 0, and reports one life until it ends.
#include <algorithm>

#include "families/atari/games/rules_readings.hpp"
#include "families/atari/games/rules_row.hpp"
#include "families/atari/games/special_rules.hpp"

namespace envbatch::ENVBATCH_ISA::atari {
namespace {

using namespace readings;

constexpr auto k2K = CartridgeType::k2K, k4K = CartridgeType::k4K, kF8 = CartridgeType::kF8,
               kF8SC = CartridgeType::kF8SC, kF6 = CartridgeType::kF6, kF6SC = CartridgeType::kF6SC,
               kE0 = CartridgeType::kE0, kFE = CartridgeType::kFE, kDPC = CartridgeType::kDPC;

constexpr SmallSet kSideways{kNoop, kRight, kLeft};
constexpr SmallSet kUpright{kNoop, kUp, kDown};
constexpr SmallSet kFourWays = kSideways.with(kUpright);
constexpr SmallSet kEightWays = kFourWays.with({kUpRight, kUpLeft, kDownRight, kDownLeft});
constexpr SmallSet kSidewaysFiring = kSideways.with({kFire, kRightFire, kLeftFire});
constexpr SmallSet kUprightFiring = kUpright.with({kFire, kUpFire, kDownFire});
constexpr SmallSet kFourWaysFiring = kSidewaysFiring.with(kUprightFiring);

constexpr Controls first_paddle(std::int32_t max_resistance = kUsualMaxResistance) {
  return {{Controller::kPaddles, Controller::kJoystick}, 0, max_resistance};
}
constexpr Controls kSecondOfFourPaddles{{Controller::kPaddles, Controller::kPaddles}, 1};
constexpr Controls kRightJoystick{{Controller::kJoystick, Controller::kJoystick}, 1};

// A Reading of the Memory `m`.
#define READ(expression) [](const Memory& m) -> int { return expression; }

constexpr Rules kTable[] = {
    Row("adventure", k4K)
        .pal()
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 2))
        .menu(Menu::kAdventure)
        .final_lives(1)
        .ends(READ(m[0xE0] == 2 || m[0xB9] == 0x12))
        .special_rule(special::adventure),
    Row("air_raid", k4K)
        .pal()
        .actions(kSidewaysFiring)
        .modes(run(1, 8))
        .before_menu(tap_select(20))
        .select(10, READ(m[0xAA] == m.mode))
        .start(hold(kFire))
        .score(READ(m.bcd(0xAA, 0xA9, 0xA8)))
        .ends(READ(m[0xA7] == 0xFF)),
    Row("alien", k4K)
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 3))
        .select(1, READ(m[0x81] == m.mode))
        .score(READ(m.digits(0x8B, 5, -2, alien_digit) * 10))
        .lives(READ(m.low(0xC0)))
        .ends(READ(m.low(0xC0) == 0)),
    Row("amidar", k4K)
        .difficulty_at_power_on(3)
        .actions(kFourWaysFiring)
        .difficulties({0, 3})
        .score(READ(m.bcd(0xD9, 0xDA, 0xDB)))
        .lives(READ(m.low(0xD6)))
        .ends(READ(m[0xD6] == 0x80)),
    Row("assault", k4K)
        .actions(kSidewaysFiring.with({kUp}))
        .score(READ(m.bcd(0x82, 0x81, 0x80)))
        .lives(READ(m[0xE5]))
        .ends(READ(m[0xE5] == 0)),
    Row("asterix", kF8)
        .actions(kEightWays)
        .start(hold(kFire))
        .score(READ(m.bcd(0xE0, 0xDF, 0xDE)))
        .lives(READ(m.low(0xD3)))
        .ends(READ(m[0xC7] == 1 && m.low(0xD3) == 1)),
    Row("asteroids", kF8)
        .no_hmove_bar()
        .actions(kFourWaysFiring.with({kUpRight, kUpLeft, kUpRightFire, kUpLeftFire}))
        .difficulties({0, 3})
        .modes(run(0, 31), run(128, 128))
        .select(2, READ(m[0x80] == m.mode))
        .score(READ(m.bcd(0xBE, 0xBD) * 10))
        .lives(READ(m.high(0xBC)))
        .ends(READ(m.high(0xBC) == 0))
        .special_rule(special::score_wraps<100'000>),
    Row("atlantis", k4K)
        .actions(kSidewaysFiring.without({kRight, kLeft}))
        .modes(run(0, 3))
        .select(2, READ(m[0x8D] == m.mode))
        .score(READ(m.bcd(0xA2, 0xA3, 0xA1) * 100))
        .lives(READ(m[0xF1]))
        .ends(READ(m[0xF1] == 0xFF))
        .special_rule(special::end_hides_score),
    Row("atlantis2", k4K)
        .actions(kSidewaysFiring.without({kRight, kLeft}))
        .score(READ(m.bcd(0xA1, 0xA2, 0xA3)))
        .lives(READ(m[0xF1]))
        .ends(READ(m[0xF1] == 0xFF))
        .special_rule(special::end_hides_score),
    Row("backgammon", k4K)
        .controls(first_paddle(1'000'000))
        .actions({kFire, kRight, kLeft})
        .difficulties({3})
        .select(1, READ(m[0xDC] - 3 == m.mode))
        .special_rule(special::backgammon),
    Row("bank_heist", k4K)
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 28, 4))
        .select(1, READ(m[0x80] == m.mode))
        .score(READ(m.bcd(0xDA, 0xD9, 0xD8)))
        .lives(READ(m[0xD5]))
        .ends(READ(m[0xCE] == 1 && m[0xD5] == 0)),
    Row("basic_math", k2K)
        .actions(kFourWays.with({kFire}))
        .difficulties({0, 2, 3})
        .modes(run(5, 8))
        .select(2, READ(m[0xC5] == m.mode))
        .score(READ(m.bcd(0x84)))
        .ends(READ(m[0x86] != 0)),
    Row("battle_zone", kF8)
        .no_hmove_bar()
        .modes(run(1, 3))
        .select(2, READ(m[0xA1] == m.mode))
        .score(battle_zone_score)
        .lives(READ(m.low(0xBA)))
        .ends(READ(m.low(0xBA) == 0)),
    Row("beam_rider", kF8)
        .actions(kSidewaysFiring.with({kUp, kUpRight, kUpLeft}))
        .difficulties({0, 1})
        .start(hold(kRight))
        .score(READ(m.bcd(0x89, 0x8A, 0x8B)))
        .initial_lives(3)
        .lives(READ(m[0x85] + 1))
        .ends(READ(m[0x85] == 0xFF))
        .special_rule(special::beam_rider),
    Row("berzerk", k4K)
        .modes(run(1, 9), run(16, 18))
        .before_menu(play(kNoop, 20))
        .select(2, READ(m[0x80] == m.mode))
        .score(READ(m.bcd(0xDF, 0xDE, 0xDD)))
        .lives(READ(m[0xDA] + 1))
        .ends(READ(m[0xDA] == 0xFF)),
    Row("blackjack", k2K)
        .controls(first_paddle(795'000))
        .actions(kUpright.with({kFire}))
        .difficulties({0, 1, 2, 3})
        .score(READ(blackjack_chips(m).value_or(0)))
        .ends(READ(blackjack_chips(m).value_or(1000) >= 1000)),
    Row("bowling", k2K)
        .actions(kUprightFiring)
        .difficulties({0, 1})
        .modes(run(0, 4, 2))
        .select(2, READ(m[0x82] == m.mode))
        .score(READ(m.bcd(0xA1, 0xA6)))
        .no_lives()
        .ends(READ(m[0xA4] > 0x10)),
    Row("boxing", k2K)
        .difficulties({0, 1, 2, 3})
        .score(READ(boxing_points(m[0x92]) - boxing_points(m[0x93])))
        .no_lives()
        .ends(boxing_ends),
    Row("breakout", k2K)
        .controls(first_paddle())
        .actions(kSideways.with({kFire}))
        .difficulties({0, 1})
        .modes(run(0, 44, 4))
        .select(1, READ(m[0xB2] == m.mode))
        .score(READ(m.bcd(0xCD) + 100 * m.low(0xCC)))
        .lives(READ(m[0xB9]))
        .special_rule(special::breakout),
    Row("carnival", k4K)
        .screen(26, 214)
        .actions(kSidewaysFiring)
        .score(READ(m.bcd(0xAE, 0xAD) * 10))
        .no_lives()
        .ends(READ(m[0x83] == 0)),
    Row("casino", k4K)
        .controls(first_paddle())
        .actions(kUpright.with({kFire}))
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 0), run(2, 3))
        .select(2, READ(m[0xD4] == m.mode))
        .start(hold(kNoop, 60), hold(kFire, 2))
        .score(READ(m.bcd(0x95, 0x8C)))
        .special_rule(special::casino),
    Row("centipede", kF8)
        .modes(run(22, 86, 64))
        .select(2, READ(m[0xA7] == m.mode))
        .score(READ(m.bcd(0xF6, 0xF5, 0xF4)))
        .lives(READ((m.high(0xED) & 7) + 1))
        .ends(READ((m[0xA6] & 0x40) != 0))
        .special_rule(special::no_penalties),
    Row("chopper_command", k4K)
        .difficulties({0, 1})
        .modes(run(0, 2, 2))
        .select(2, READ(m[0xE0] == m.mode))
        .score(READ(m.bcd(0xEE, 0xEC) * 100))
        .lives(READ(m.low(0xE4)))
        .special_rule(special::chopper_command),
    Row("crazy_climber", kF8)
        .actions(kEightWays)
        .difficulties({0, 1})
        .modes(run(0, 3))
        .select(2, READ(m[0x80] == m.mode))
        .score(READ(m.digits(0x82, 4, 1, whole_byte) * 100))
        .lives(READ(m[0xAA]))
        .ends(READ(m[0xAA] == 0))
        .special_rule(special::no_penalties),
    Row("crossbow", kF6)
        .difficulties({0, 1})
        .modes(run(0, 6, 2))
        .select(2, READ(m[0x8D] - 1 == m.mode))
        .score(READ(m.bcd(0x8D, 0x8C, 0x8B)))
        .ends(READ(m[0xE7] == 0x82)),
    Row("darkchambers", kF6SC)
        .no_hmove_bar()
        .start(hold(kNoop, 486))
        .score(READ(m.bcd(0xCC, 0xCF) * 10))
        .special_rule(special::darkchambers),
    Row("defender", k4K)
        .difficulties({0, 1})
        .modes(run(1, 9), run(16, 16))
        .select(2, READ(m[0x9B] == m.mode))
        .score(READ(m.digits(0x9C, 6, 1, nibble_digit)))
        .lives(READ(m[0xC2]))
        .ends(READ(m[0xC2] == 0)),
    Row("demon_attack", k4K)
        .actions(kSidewaysFiring)
        .difficulties({0, 1})
        .modes(run(1, 7, 2))
        .select(1, READ(m[0xEA] == m.mode))
        .score(demon_attack_score)
        .lives(READ(m[0xF2] + 1))
        .ends(READ(m[0xF2] == 0 && m[0xF1] == 0xBD)),
    Row("donkey_kong", k4K)
        .score(READ(m.bcd(0x88, 0x87) * 100))
        .lives(READ(m[0xA3]))
        .ends(READ(m[0xA3] == 0 && m[0x8F] == 3 && m[0x8B] == 0x1F)),
    Row("double_dunk", kF6)
        .modes(run(0, 15))
        .menu(Menu::kDoubleDunk)
        .start(hold(kUpFire))
        .score(READ(m.bcd(0xF6) - m.bcd(0xF7)))
        .no_lives()
        .ends(READ((m.bcd(0xF6) >= 24 || m.bcd(0xF7) >= 24) && m[0xFE] == 0xE7)),
    Row("earthworld", kF8).score(READ(m.bcd(0xA7))).ends(READ(m.bcd(0xA7) == 10)),
    Row("elevator_action", kF8SC)
        .start(hold(kFire, 16))
        .score(READ(m.bcd(0x89, 0x88, 0x87)))
        .lives(READ(m[0x83]))
        .ends(READ(m[0x83] == 0 && m[0x81] != 0)),
    Row("enduro", k4K)
        .actions(kSidewaysFiring.with({kDown, kDownRight, kDownLeft}))
        .start(hold(kFire))
        .score(enduro_score)
        .no_lives()
        .ends(READ(m[0xAF] == 0xFF)),
    Row("entombed", k4K)
        .difficulties({0, 2})
        .start(hold(kFire), hold(kNoop, 5))
        .score(READ(m[0xE3]))
        .ends(READ((m[0xC7] & 3) == 0)),
    Row("et", kF8)
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 2))
        .select(25, READ(m[0xEA] - 1 == m.mode))
        .score(READ(m.bcd(0xE1, 0xE0, 0xDF)))
        .lives(READ(static_cast<std::int8_t>(m[0xE5] + 1)))
        .ends(READ(m[0xE5] == 0xFF && m[0x80] == 8)),
    Row("fishing_derby", k2K)
        .difficulties({0, 1, 2, 3})
        .score(READ(m.bcd(0xBD) - m.bcd(0xBE)))
        .no_lives()
        .ends(READ(m[0xBD] == 0x99 || m[0xBE] == 0x99)),
    Row("flag_capture", k2K)
        .modes(run(8, 10))
        .select(2, READ(m[0xD6] == m.mode))
        .score(READ(m.bcd(0xEA)))
        .ends(READ(m[0xEB] == 0)),
    Row("freeway", k2K)
        .actions(kUpright)
        .difficulties({0, 1})
        .modes(run(0, 7))
        .select(1, READ(m[0x80] == m.mode))
        .score(READ(m.bcd(0xE7)))
        .no_lives()
        .ends(READ(m[0x96] == 1))
        .special_rule(special::freeway),
    Row("frogger", k4K)
        .actions(kFourWays)
        .difficulties({0, 1})
        .modes(run(0, 2))
        .select(2, READ(m[0xDD] == 2 * m.mode + 1))
        .score(READ(m.bcd(0xCE, 0xCC)))
        .lives(READ(m[0xD0]))
        .ends(READ(m[0xD0] == 0xFF)),
    Row("frostbite", k4K)
        .modes(run(0, 2, 2))
        .select(1, READ(m[0x80] == m.mode))
        .score(READ(m.bcd(0xCA, 0xC9, 0xC8)))
        .lives(READ(m.low(0xCC) + 1))
        .ends(READ(m.low(0xCC) == 0 && m[0xF1] >= 0x80)),
    Row("galaxian", kF8)
        .actions(kSidewaysFiring)
        .difficulties({0, 1})
        .modes(run(1, 9))
        .select(1, READ(m[0xB3] == m.mode))
        .score(READ(m.bcd(0xAE, 0xAD, 0xAC)))
        .lives(READ(m[0xB9] + 1))
        .ends(READ(m[0xBF] >= 0x80))
        .special_rule(special::score_wraps<1'000'000>),
    Row("gopher", k4K)
        .actions(kSidewaysFiring.with({kUp, kUpFire}))
        .difficulties({0, 1})
        .modes(run(0, 2, 2))
        .before_menu(press_reset())
        .select(5, READ(m[0xD3] == m.mode))
        .start(hold(kFire))
        .score(READ(m.bcd(0xB2, 0xB1, 0xB0)))
        .lives(READ(__builtin_popcount(m[0xB4] & 7)))
        .ends(READ((m[0xB4] & 7) == 0)),
    Row("gravitar", kF8)
        .modes(run(0, 4))
        .select(10, READ(m[0x80] == m.mode))
        .start(hold(kFire, 16))
        .score(READ(m.bcd(0x89, 0x88, 0x87)))
        .lives(READ(m[0x81] == 0 ? 6 : m[0x84] + 1))
        .ends(READ(m[0x81] == 1)),
    Row("hangman", k4K)
        .difficulties({0, 1})
        .modes(run(0, 3))
        .select(2, READ(m[0xEE] == m.mode))
        .score(READ(m.bcd(0xEB) - m.bcd(0xEC)))
        .special_rule(special::hangman),
    Row("haunted_house", k4K)
        .difficulties({0, 1})
        .modes(run(0, 8))
        .select(2, READ(m[0xCC] == m.mode))
        .score(READ(m.bcd(0x82)))
        .lives(READ(m[0x96]))
        .ends(READ(m[0x96] == 0 || m[0x99] == 0x44))
        .special_rule(special::haunted_house),
    Row("hero", kF8)
        .modes(run(0, 4))
        .select(1, READ(m[0x80] == m.mode))
        .score(READ(m.bcd(0xB9, 0xB8, 0xB7)))
        .lives(READ(m[0xB3]))
        .ends(READ(m[0xB3] == 0)),
    Row("human_cannonball", k2K)
        .difficulties({0, 1})
        .modes(run(0, 7))
        .select(2, READ(m[0xB6] - 1 == m.mode && m[0xB7] == 1))
        .score(READ(m.bcd(0xB6)))
        .ends(READ(m.bcd(0xB6) == 7 || m.bcd(0xB7) == 7)),
    Row("ice_hockey", k4K)
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 2, 2))
        .select(2, READ(m[0x80] == m.mode))
        .score(READ(m.bcd(0x8A) - m.bcd(0x8B)))
        .no_lives()
        .ends(READ(m[0x87] == 0 && m[0x86] == 0))
        .special_rule(special::at_most_one),
    Row("jamesbond", kE0)
        .modes(run(0, 1))
        .select(20, READ(m[0x8C] == m.mode || m[0x8C] == m.mode + 0x48))
        .score(READ(m.bcd(0xDC, 0xDD, 0xDE)))
        .lives(READ(m.low(0x86) + 1))
        .ends(READ(m.low(0x86) == 0 && m[0x8C] == 0x68)),
    Row("journey_escape", k4K)
        .screen(34, 230)
        .actions(kAllActions.without({kFire, kUpFire}))
        .difficulties({0, 1})
        .start(hold(kFire))
        .score(READ(m.bcd(0x92, 0x91, 0x90)))
        .no_lives()
        .ends(READ(m[0x95] == 0 && m[0x96] == 0))
        .special_rule(special::journey_escape),
    Row("kaboom", k2K)
        .controls(first_paddle())
        .actions(kSideways.with({kFire}))
        .start(hold(kFire))
        .score(READ(m.bcd(0xA5, 0xA4, 0xA3)))
        .ends(READ(m[0xA1] == 0 || m.bcd(0xA5, 0xA4, 0xA3) == 999999)),
    Row("kangaroo", kF8)
        .modes(run(0, 1))
        .select(2, READ((m[0xBA] & 0x7F) == m.mode))
        .score(READ(m.bcd(0xA8, 0xA7) * 100))
        .lives(READ((m[0xAD] & 7) + 1))
        .ends(READ(m[0xAD] == 0xFF)),
    Row("keystone_kapers", k4K)
        .pal()
        .actions(kFourWaysFiring.with({kUpRight, kUpLeft, kDownRight, kDownLeft}))
        .start(press_reset(1))
        .score(READ(m.bcd(0x9C, 0x9B)))
        .lives(READ(m[0x96]))
        .ends(READ(m[0x96] == 0 && m[0x88] == 0)),
    Row("king_kong", k4K)
        .pal()
        .actions(kFourWays.with({kFire}))
        .modes(run(0, 3))
        .select(2, READ(m[0xEC] == 2 * m.mode))
        .score(READ(m.bcd(0x83, 0x82)))
        .lives(READ(m[0xEE]))
        .ends(READ(m[0xEE] == 0)),
    Row("klax", kF6SC)
        .pal()
        .modes(run(0, 2))
        .select(2, READ(m.in_cartridge(0xF0EA) == m.mode))
        .start(hold(kFire), hold(kNoop))
        .score(klax_score)
        .ends(klax_ends),
    Row("koolaid", k4K)
        .actions(kEightWays)
        .score(READ(m.bcd(0x81, 0x80) * 100))
        .no_lives()
        .ends(READ(m[0xD1] == 0x80)),
    Row("krull", kF8)
        .score(READ(m.bcd(0x9E, 0x9D, 0x9C)))
        .lives(READ((m[0x9F] & 7) + 1))
        .ends(READ(m[0x9F] == 0 && m[0xA2] == 3 && m[0x80] == 0x80)),
    Row("kung_fu_master", kF8)
        .actions(kAllActions.without({kFire, kUpRight, kUpLeft, kUpFire}))
        .score(READ(m.bcd(0x9A, 0x99, 0x98)))
        .lives(READ((m[0x9D] & 7) + 1))
        .ends(READ(m[0x9D] == 0xFF)),
    Row("laser_gates", k4K)
        .pal()
        .start(press_reset(1))
        .score(READ(m.bcd(0x82, 0x81, 0x80)))
        .no_lives()
        .ends(READ(m[0x83] == 0)),
    Row("lost_luggage", k4K)
        .actions(kEightWays)
        .legal_actions(kEightWays)
        .difficulties({0, 1})
        .modes(run(0, 1))
        .select(2, READ(m[0x94] == 3 * m.mode + 1))
        .start(hold(kFire))
        .score(READ(m.bcd(0x96, 0x95, 0x94)))
        .lives(READ(m[0xCA]))
        .ends(READ(m[0xCA] == 0 && m[0xC8] == 0x0A && m[0xA5] == 0 && m[0xA9] == 0)),
    Row("mario_bros", kF8)
        .modes(run(0, 6, 2))
        .select(5, READ(m[0x80] == m.mode))
        .start(hold(kNoop, 10), hold(kFire, 7))
        .score(READ(m.bcd(0x8A, 0x89) * 100))
        .lives(READ(m[0x87]))
        .ends(READ(m[0x87] == 0)),
    Row("miniature_golf", k2K).difficulties({0, 1}).special_rule(special::miniature_golf),
    Row("montezuma_revenge", kE0)
        .score(READ(m.bcd(0x95, 0x94, 0x93)))
        .lives(READ((m[0xBA] & 7) + 1))
        .ends(READ(m[0xBA] == 0 && m[0xFE] == 0x60)),
    Row("mr_do", kF8)
        .pal()
        .actions(kFourWaysFiring)
        .modes(run(0, 3))
        .select(5, READ(m[0x80] == m.mode))
        .start(hold(kFire))
        .score(READ(m.bcd(0x82, 0x83) * 10))
        .lives(READ(m[0xDB]))
        .ends(READ(m[0xDA] == 0x40)),
    Row("ms_pacman", kF8)
        .no_hmove_bar()
        .actions(kEightWays)
        .modes(run(0, 3))
        .select(10, READ(m[0x99] == std::max(m.mode, 1) && m[0xA1] == (m.mode == 0)))
        .score(READ(m.bcd(0xF8, 0xF9, 0xFA)))
        .lives(READ((m[0xFB] & 7) + 1))
        .ends(READ(m.low(0xFB) == 0 && m[0xA7] == 0x53)),
    Row("name_this_game", k4K)
        .actions(kSidewaysFiring)
        .difficulties({0, 1})
        .modes(run(8, 40, 16))
        .select(2, READ(m[0xDE] == m.mode))
        .score(READ(m.bcd(0xC6, 0xC5, 0xC4)))
        .lives(READ(m[0xC7] & 7))
        .ends(READ((m[0xC7] & 7) == 0)),
    Row("othello", k2K)
        .actions(kEightWays.with({kFire}))
        .difficulties({0, 2})
        .modes(run(0, 2))
        .select(2, READ(m[0xDE] - 1 == m.mode))
        .score(READ(m.bcd(0xCE) - m.bcd(0xD0)))
        .special_rule(special::othello),
    Row("pacman", k4K)
        .pal()
        .actions(kFourWays)
        .difficulties({0, 1})
        .modes(run(0, 7))
        .select(2, READ(m[0xCC] - 1 == m.mode && m[0xE6] == 0))
        .score(READ(m.bcd(0xCC, 0xCE, 0xD0)))
        .lives(READ(m[0x98] + 1))
        .ends(READ(m[0x98] == 0 && m[0xE4] == 0x3F)),
    Row("phoenix", kF8)
        .actions(kSidewaysFiring.with({kDown, kDownFire}))
        .score(READ(m.bcd(0xC8, 0xC9) * 100 + m.high(0xC7) * 10))
        .lives(READ(m[0xCB] & 7))
        .ends(READ(m[0xCC] == 0x80)),
    Row("pitfall", k4K)
        .start(hold(kUp))
        .score(READ(m.bcd(0xD7, 0xD6, 0xD5)))
        .lives(READ(m.high(0x80) == 0xA ? 3 : 1 + (m.high(0x80) == 8)))
        .ends(READ(m.high(0x80) == 0 && m[0x9E] != 0)),
    Row("pitfall2", kDPC)
        .start(hold(kUp))
        .score(READ(m.bcd(0xC9, 0xC8, 0xC7)))
        .ends(READ(m.bcd(0xC9, 0xC8, 0xC7) == 199000)),
    Row("pong", k2K)
        .controls(kSecondOfFourPaddles)
        .actions(kSidewaysFiring)
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 1))
        .select(2, READ(m[0x96] == m.mode))
        .score(READ(m[0x8E] - m[0x8D]))
        .no_lives()
        .ends(READ(m[0x8D] == 21 || m[0x8E] == 21)),
    Row("pooyan", k4K)
        .screen(26, 220)
        .actions(kUprightFiring)
        .modes(run(10, 70, 20))
        .before_menu(tap_select(2))
        .select(2, READ(m[0xBD] == m.mode))
        .score(READ(m.bcd(0x8A, 0x89, 0x88)))
        .lives(READ((m[0x96] & 7) + 1))
        .ends(READ(m[0x96] == 0 && m[0x98] == 5)),
    Row("private_eye", kF8)
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 4))
        .select(2, READ(m[0x80] == m.mode))
        .start(hold(kUp))
        .score(READ(m.bcd(0xCA, 0xC9, 0xC8)))
        .no_lives()
        .ends(READ(m[0xC2] > 1)),
    Row("qbert", k4K)
        .screen(40, 210)
        .actions(kFourWays.with({kFire}))
        .difficulties({0, 1})
        .score(READ(m.bcd(0xDB, 0xDA, 0xD9)))
        .initial_lives(4)
        .special_rule(special::qbert),
    Row("riverraid", k4K)
        .difficulties({0, 1})
        .score(READ(m.digits(0xD7, 6, -2, riverraid_digit)))
        .lives(riverraid_lives)
        .special_rule(special::riverraid),
    Row("road_runner", kF6)
        .score(READ(m.digits(0xC9, 4, 1, nibble_digit) * 100))
        .lives(READ((m[0xC4] & 7) + 1))
        .ends(READ((m[0xC4] & 7) == 0 && (m[0xB9] != 0 || m[0xBD] != 0))),
    Row("robotank", kFE)
        .score(READ(12 * m[0xB6] + m[0xB5]))
        .lives(READ(m.low(0xA8) + 1))
        .ends(READ(m[0xA8] == 0 && m[0xB4] == 0xFF)),
    Row("seaquest", k4K)
        .difficulties({0, 1})
        .score(READ(m.bcd(0xBA, 0xB9, 0xB8)))
        .lives(READ(m[0xBB] + 1))
        .ends(READ(m[0xA3] != 0)),
    Row("sir_lancelot", kF8)
        .pal()
        .actions(kSidewaysFiring)
        .start(press_reset(1), hold(kLeft))
        .score(READ(m.bcd(0xA0, 0x9F, 0x9E)))
        .lives(READ(m[0xA9]))
        .ends(READ(m[0xA9] == 0 && m[0xA7] == 0xA0)),
    Row("skiing", k2K)
        .actions(kSideways)
        .legal_actions(kEightWays)
        .start(hold(kDown, 16))
        .score(READ(-(6000 * m[0xE8] + m.bcd(0xEA, 0xE9))))
        .no_lives()
        .ends(READ(m[0x91] == 0xFF)),
    Row("solaris", kF6)
        .score(READ(m.bcd(0xDC, 0xDD, 0xDE) * 10))
        .lives(READ(m.low(0xD9)))
        .ends(READ(m[0xD9] == 0)),
    Row("space_invaders", k4K)
        .actions(kSidewaysFiring)
        .difficulties({0, 1})
        .modes(run(0, 15))
        .select(2, READ(m[0xDC] == m.mode))
        .score(READ(m.bcd(0xE8, 0xE6)))
        .lives(READ(m[0xC9]))
        .ends(READ(m[0x98] >= 0x80 || m[0xC9] == 0))
        .special_rule(special::score_wraps<10'000>),
    Row("space_war", k2K)
        .pal()
        .modes(run(6, 17))
        .select(2, READ(m.bcd(0xA7) == m.mode))
        .score(READ(m.bcd(0xA7)))
        .ends(READ(m.bcd(0xA7) == 10 || m[0x80] == 0)),
    Row("star_gunner", k4K)
        .modes(run(0, 3))
        .select(15, READ(m[0xF4] == m.mode))
        .score(READ(m.digits(0x83, 4, 1, nibble_digit) * 100))
        .initial_lives(5)
        .ends(READ(m[0x87] == 0))
        .special_rule(special::star_gunner),
    Row("superman", k4K)
        .difficulties({0, 1, 2, 3})
        .ends(READ((m[0x9F] & 0x40) != 0 && m[0x80] == 0xAC && m[0x81] == 0xF2))
        .special_rule(special::superman),
    Row("surround", k2K)
        .controls(kRightJoystick)
        .actions(kFourWays)
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 2, 2))
        .select(2, READ(m[0xF9] - 1 == m.mode))
        .score(READ(m.bcd(0xF7) - m.bcd(0xF6)))
        .ends(READ(m.bcd(0xF6) == 10 || m.bcd(0xF7) == 10)),
    Row("tennis", k2K)
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 2, 2))
        .select(2, READ(m[0x80] == m.mode))
        .score(READ(m[0xC7] - m[0xC8]))
        .no_lives()
        .special_rule(special::tennis),
    Row("tetris", k2K)
        .actions(kSideways.with({kFire, kDown}))
        .score(READ(m.bcd(0xF1, 0xF2)))
        .no_lives()
        .ends(READ(m[0xF3] >= 0x80))
        .special_rule(special::tetris),
    Row("tic_tac_toe_3d", k2K)
        .actions(kEightWays.with({kFire}))
        .difficulties({0, 2})
        .modes(run(0, 8))
        .select(2, READ(m[0x88] == m.mode))
        .special_rule(special::tic_tac_toe_3d),
    Row("time_pilot", kF8)
        .actions(kFourWaysFiring)
        .difficulties({0, 1, 2})
        .score(READ(m.bcd(0x8D, 0x8F) * 100))
        .initial_lives(5)
        .ends(READ(m[0xA0] != 0))
        .special_rule(special::time_pilot),
    Row("trondead", k4K)
        .difficulties({0, 1})
        .score(READ(m.bcd(0xBF, 0xBE, 0xBD)))
        .lives(READ(5 - m[0xC8]))
        .ends(READ(m[0xC8] == 5)),
    Row("turmoil", k4K)
        .actions(kEightWays.with({kFire, kRightFire, kLeftFire}))
        .modes(run(0, 8))
        .select(2, READ(m[0xEA] == m.mode))
        .start(hold(kFire))
        .score(READ((m.bcd(0x89, 0x8A) + m[0xD3]) * 10))
        .lives(READ(m[0xB9]))
        .ends(READ(m[0xB9] == 0 && m[0xC5] == 1)),
    Row("tutankham", kE0)
        .actions(kFourWaysFiring.without({kFire, kDownFire}))
        .modes(run(0, 12, 4))
        .select(2, READ(m[0xAB] == m.mode))
        .score(READ(m.bcd(0x9C, 0x9A)))
        .lives(READ(m[0x9E] & 3))
        .ends(READ(m[0x9E] == 0 && m[0x81] != 0x84)),
    Row("up_n_down", kF8)
        .screen(30, 210)
        .actions(kUprightFiring)
        .difficulties({0, 1, 2, 3})
        .start(hold(kFire))
        .score(READ(m.bcd(0x82, 0x81, 0x80)))
        .lives(READ(m.low(0x86) + 1))
        .ends(READ(m[0x94] > 0x40 && m.low(0x86) == 0)),
    Row("venture", k4K)
        .difficulties({0, 1, 2, 3})
        .score(READ(m.bcd(0xC8, 0xC7) * 100))
        .lives(READ((m[0xC6] & 7) + 1))
        .ends(READ(m[0xC6] == 0 && m[0xCD] == 0xFF && m[0xBF] >= 0x80)),
    Row("video_checkers", k4K)
        .actions({kFire, kUpRight, kUpLeft, kDownRight, kDownLeft})
        .modes(run(1, 9), run(11, 19))
        .select(1, READ(m[0xF6] == m.mode + (m.mode >= 11 ? 6 : 0)))
        .special_rule(special::video_checkers),
    Row("video_chess", k4K)
        .actions(kEightWays.with({kFire}))
        .modes(run(0, 4))
        .select(1, READ(m[0xEA] == m.mode))
        .special_rule(special::video_chess),
    Row("video_cube", k4K)
        .difficulties({0, 1})
        .modes(ModeRun{0, 5000, 100, 3})
        .menu(Menu::kVideoCube)
        .start(hold(kNoop, 61), hold(kFire), hold(kNoop, 2))
        .score(video_cube_score)
        .special_rule(special::video_cube),
    Row("video_pinball", k4K)
        .actions(kFourWaysFiring.without({kDownFire}))
        .difficulties({0, 1})
        .modes(run(0, 2, 2))
        .select(2, READ(m[0xC1] == m.mode))
        .score(READ(m.bcd(0xB0, 0xB2, 0xB4)))
        .lives(READ(4 + (m[0xA8] & 1) - (m[0x99] & 7)))
        .ends(READ((m[0xAF] & 1) != 0)),
    Row("wizard_of_wor", k4K)
        .controls(kRightJoystick)
        .actions(kFourWaysFiring)
        .difficulties({0, 1})
        .score(wizard_of_wor_score)
        .initial_lives(3)
        .ends(READ(m.low(0x8D) == 0 && m[0xF4] == 0xF8))
        .special_rule(special::wizard_of_wor),
    Row("word_zapper", k4K)
        .difficulties({0, 1, 2, 3})
        .modes(run(0, 23))
        .select(2, READ(m[0xDB] == m.mode))
        .start(hold(kNoop, 486), hold(kFire), hold(kNoop, 2))
        .score(READ(2 - m.signed_byte(0xDC)))
        .ends(READ(m.signed_byte(0xDC) == -1 || m[0xDE] == 0))
        .special_rule(special::word_zapper),
    Row("yars_revenge", k4K)
        .difficulties({0, 1})
        .modes(run(0, 96, 32))
        .before_menu(tap_select(2))
        .select(1, READ(m[0xE3] == m.mode))
        .start(hold(kFire))
        .score(READ(m.bcd(0xE2, 0xE1, 0xE0)))
        .lives(READ(m.high(0x9E)))
        .ends(READ(m.high(0x9E) == 0)),
    Row("zaxxon", kF8)
        .modes(run(0, 24, 8))
        .select(10, READ(m[0x82] == m.mode))
        .score(READ(m.bcd(0xE9, 0xE8) * 100))
        .lives(READ(m[0xEA] & 7))
        .ends(READ((m[0xEA] & 7) == 0)),
};

#undef READ

}  // namespace

std::vector<const Rules*> all_rules() {
  std::vector<const Rules*> all;
  for (const Rules& rules : kTable) all.push_back(&rules);
  return all;
}

}  // namespace envbatch::ENVBATCH_ISA::atari
