// Tests layout.hpp against objects that Box2D's own bindings have made.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace envbatch::box2d {

// Takes the addresses of the objects that _families/box2d/library.py makes, by name. It follows no
// pointer that it finds, and throws std::invalid_argument if a value is not where it should be.
void check_layout(const std::map<std::string, std::uintptr_t>& objects);

}  // namespace envbatch::box2d
