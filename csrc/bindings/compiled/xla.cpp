// XLA's foreign function interface. Its C header is enough, and compiles in no time.
#include "bindings/compiled/port.hpp"

#ifdef ENVBATCH_HAS_XLA
#include <stdexcept>
#include <string_view>

#include "xla/ffi/api/c_api.h"

namespace envbatch::compiled {
namespace {

Type type_in_xla(XLA_FFI_DataType type) {
  switch (type) {
    case XLA_FFI_DataType_PRED: return {'b', 1};
    case XLA_FFI_DataType_S8: return {'i', 1};
    case XLA_FFI_DataType_S16: return {'i', 2};
    case XLA_FFI_DataType_S32: return {'i', 4};
    case XLA_FFI_DataType_S64: return {'i', 8};
    case XLA_FFI_DataType_U8: return {'u', 1};
    case XLA_FFI_DataType_U16: return {'u', 2};
    case XLA_FFI_DataType_U32: return {'u', 4};
    case XLA_FFI_DataType_U64: return {'u', 8};
    case XLA_FFI_DataType_F16: return {'f', 2};
    case XLA_FFI_DataType_F32: return {'f', 4};
    case XLA_FFI_DataType_F64: return {'f', 8};
    default: throw std::invalid_argument("TypeError: An array has a type that NumPy does not.");
  }
}

Buffers buffers_in_xla(void* const* arrays, std::int64_t size, std::vector<Buffer>& storage) {
  storage.clear();
  for (std::int64_t index = 0; index < size; ++index) {
    const auto& array = *static_cast<const XLA_FFI_Buffer*>(arrays[index]);
    std::size_t count = 1;
    for (std::int64_t axis = 0; axis < array.rank; ++axis) count *= array.dims[axis];
    storage.push_back({type_in_xla(array.dtype), count, array.data});
  }
  return {storage.data(), storage.size()};
}

std::uint32_t attribute(const XLA_FFI_Attrs& attributes, std::string_view name) {
  for (std::int64_t index = 0; index < attributes.size; ++index) {
    const XLA_FFI_ByteSpan& key = *attributes.names[index];
    if (std::string_view(key.ptr, key.len) != name) continue;
    if (attributes.types[index] != XLA_FFI_AttrType_SCALAR) break;
    const auto& scalar = *static_cast<const XLA_FFI_Scalar*>(attributes.attrs[index]);
    if (scalar.dtype == XLA_FFI_DataType_U32) return *static_cast<std::uint32_t*>(scalar.value);
  }
  throw std::invalid_argument("ValueError: The call does not say which envs it is for.");
}

XLA_FFI_Error* handle(XLA_FFI_CallFrame* frame) {
  // XLA asks once which version of its interface this was built for.
  if (frame->extension_start && frame->extension_start->type == XLA_FFI_Extension_Metadata) {
    auto& about = *reinterpret_cast<XLA_FFI_Metadata_Extension*>(frame->extension_start)->metadata;
    about.api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, XLA_FFI_API_MAJOR,
                         XLA_FFI_API_MINOR};
    about.traits = 0;
    return nullptr;
  }
  std::string problem;
  try {
    std::vector<Buffer> arguments, results;
    arguments.reserve(frame->args.size), results.reserve(frame->rets.size);
    problem = call_port(attribute(frame->attrs, "port"), attribute(frame->attrs, "verb"),
                        buffers_in_xla(frame->args.args, frame->args.size, arguments),
                        buffers_in_xla(frame->rets.rets, frame->rets.size, results));
  } catch (const std::exception& error) {
    problem = error.what();
  }
  if (problem.empty()) return nullptr;
  XLA_FFI_Error_Create_Args error{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, problem.c_str(),
                                  XLA_FFI_Error_Code_FAILED_PRECONDITION};
  return frame->api->XLA_FFI_Error_Create(&error);
}

}  // namespace

void* xla_handler() { return reinterpret_cast<void*>(&handle); }

}  // namespace envbatch::compiled
#else
void* envbatch::compiled::xla_handler() { return nullptr; }
#endif
