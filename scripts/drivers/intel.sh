# Intel's CPU runtime, from PyPI. Sourced by scripts/on-driver.

tools=()
python3 -m pip --version &>/dev/null || tools+=(python3-pip)

set_up() {
  python3 -m pip install --quiet --disable-pip-version-check --no-warn-script-location --no-deps --ignore-installed \
    --break-system-packages --prefix "$home/prefix" intel-opencl-rt==2026.2.1 intel-cmplr-lib-rt==2026.2.1 tbb==2023.2.0
  # Debian's pip adds local/ to a prefix.
  mv "$(dirname "$(find "$home/prefix" -name libintelocl.so)")" "$home/lib"
  # The system's loader is the one that users have.
  rm -r "$home/prefix" "$home"/lib/libOpenCL.*
  mkdir "$home/vendors"
  echo "$home/lib/libintelocl.so" >"$home/vendors/intel.icd"
}

run() {
  OCL_ICD_VENDORS=$home/vendors LD_LIBRARY_PATH=$home/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} exec "$@"
}
