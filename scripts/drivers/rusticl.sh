# Mesa 25.0's rusticl on llvmpipe, and its OpenGL, as Debian 13 ships them. Sourced by scripts/on-driver.
. "$scripts/drivers/debian13.sh"

tools=(bubblewrap debian-archive-keyring)

set_up() {
  unpack_debian13 "$home/root" mesa-opencl-icd libegl-mesa0 libglx-mesa0
  mkdir "$home/vendors" "$home/lib"
  cp "$home/root/etc/OpenCL/vendors/rusticl.icd" "$home/vendors"
  ln -s "$home"/root/usr/lib/{clc,llvm-19} "$home/lib"
}

# Mesa needs Debian 13's C library and loader, and looks for its compiler's files in /usr/lib. Only the command sees these mounts.
run() {
  local libraries=$home/root/usr/lib/x86_64-linux-gnu
  # The list also holds the system's libraries, which may have changed since the set-up.
  [ "$home/ld.so.cache" -nt /etc/ld.so.cache ] || /sbin/ldconfig -X -i -C "$home/ld.so.cache" "$libraries"
  OCL_ICD_VENDORS=$home/vendors RUSTICL_ENABLE=llvmpipe exec bwrap --dev-bind / / --die-with-parent \
    --overlay-src /usr/lib --overlay-src "$home/lib" --ro-overlay /usr/lib \
    --ro-bind "$libraries/ld-linux-x86-64.so.2" "$(realpath /lib64/ld-linux-x86-64.so.2)" \
    --ro-bind "$home/ld.so.cache" /etc/ld.so.cache -- "$@"
}
