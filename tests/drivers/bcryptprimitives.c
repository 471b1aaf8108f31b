// Rust's standard library takes random numbers from ProcessPrng, which Windows 10 has and Wine 8.0 lacks. scripts/test-wine adds it.
#include <windows.h>

#include <bcrypt.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) {
    return BCRYPT_SUCCESS(BCryptGenRandom(NULL, bytes, count, BCRYPT_USE_SYSTEM_PREFERRED_RNG));
}
