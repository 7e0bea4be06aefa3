/* Rust's runtime, and so safetensors, needs this function of Windows', which Wine 8 lacks. */
#include <windows.h>

BOOLEAN WINAPI SystemFunction036(void* bytes, ULONG size); /* RtlGenRandom */

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* bytes, SIZE_T size) {
  return SystemFunction036(bytes, (ULONG)size);
}
