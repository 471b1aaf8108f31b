# Installs whichever Debian or Ubuntu packages are missing. Sourced by the scripts beside it.

has_opencl_driver() {
  [ -n "${OCL_ICD_FILENAMES:-}" ] || compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null
}

# Arguments are packages needed beyond those that build and run the viewer.
install_missing_packages() {
  if ! command -v cargo >/dev/null; then
    echo "error: cargo was not found. Install Rust from https://rustup.rs" >&2
    return 1
  fi
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu. A C compiler, OpenGL and an OpenCL driver must already be installed." >&2
    return 0
  fi

  local wanted=(libc6-dev libasound2-dev libgl1 libegl1 libglx-mesa0 libegl-mesa0 libgl1-mesa-dri libx11-xcb1 libxcursor1 libxi6
                libxrandr2 libxkbcommon-x11-0 libwayland-client0 libwayland-egl1 "$@")
  command -v cc >/dev/null || wanted+=(gcc)
  command -v pkg-config >/dev/null || wanted+=(pkg-config)
  # Vendors ship loaders of their own, which conflict with this one.
  [[ $(/sbin/ldconfig -p) == *libOpenCL.so.1* ]] || wanted+=(ocl-icd-libopencl1)
  has_opencl_driver || wanted+=(pocl-opencl-icd)

  local package missing=()
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f='${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  echo "Installing: ${missing[*]}" >&2
  local as_root=()
  if [ "$(id -u)" -ne 0 ]; then
    if ! command -v sudo >/dev/null; then
      echo "error: there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq </dev/null
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}
