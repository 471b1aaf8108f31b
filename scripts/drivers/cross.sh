# Finds a standard library for another system. Sourced by scripts/check-windows and scripts/test-wine.

# use_standard_library TARGET [SYSROOT]
# SYSROOT holds lib/rustlib/TARGET or lib/rustlib/src for exactly this compiler. From the source, cargo builds the library.
use_standard_library() {
  local target=$1 own given sysroot=$PWD/target/cross/sysroot-$1
  own=$(rustc --print sysroot)
  given=${2:-$own}
  if [ ! -d "$given/lib/rustlib/$target" ] && [ ! -d "$given/lib/rustlib/src" ]; then
    echo "error: $given has no standard library for $target. Run \`rustup target add $target\`, or name a folder" \
      "that holds conda-forge's rust-src=$(rustc --version | cut -d' ' -f2)" >&2
    return 1
  fi

  # Cargo looks for the source in the sysroot that the compiler names, so the compiler is given one that has both.
  rm -rf "$sysroot"
  mkdir -p "$sysroot"/{bin,lib/rustlib}
  ln -s "$own/lib/rustlib/$(rustc --print host-tuple)" "$sysroot/lib/rustlib"
  export RUSTC=$sysroot/bin/rustc SYSROOT=$sysroot
  printf '#!/usr/bin/env bash\nexec %q --sysroot %q "$@"\n' "$own/bin/rustc" "$sysroot" >"$RUSTC"
  chmod +x "$RUSTC"
  if [ -d "$given/lib/rustlib/$target" ]; then
    ln -s "$given/lib/rustlib/$target" "$sysroot/lib/rustlib"
    return
  fi

  ln -s "$given/lib/rustlib/src" "$sysroot/lib/rustlib"
  export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=std,panic_unwind
  if [[ $target == *-windows-gnu ]]; then
    # Every program links these two objects, which cargo does not build.
    local object objects=$sysroot/lib/rustlib/$target/lib
    mkdir -p "$objects"
    for object in rsbegin rsend; do
      "$RUSTC" --target "$target" --emit obj -o "$objects/$object.o" "$given/lib/rustlib/src/rust/library/rtstartup/$object.rs"
    done
  fi
}
