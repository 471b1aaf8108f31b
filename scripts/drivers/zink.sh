# The rusticl of Debian 13's backports, on zink on lavapipe. It really shares, but needs /dev/udmabuf and a DRM render node, so
# it runs in QEMU, with no KVM and no network. Sourced by scripts/on-driver.
#
# The command sees Debian 13 with BusyBox and an X server, the working folder, and the variables named WAVEFALL_*.
. "$scripts/drivers/debian13.sh"

tools=(qemu-system-x86 cpio xz-utils debian-archive-keyring)

set_up() {
  BACKPORTS=1 unpack_debian13 "$home/root" mesa-opencl-icd mesa-vulkan-drivers libegl-mesa0 libglx-mesa0 libgl1 libegl1 \
    ocl-icd-libopencl1 xvfb libx11-xcb1 libxcursor1 libxi6 libxrandr2 libxkbcommon-x11-0 libasound2t64
  unpack_debian13 "$home/kernel" linux-image-amd64 busybox-static
  assemble_guest
}

assemble_guest() {
  local root=$home/root initramfs=$home/initramfs module number=0
  mkdir -p "$root"/{dev,proc,sys,tmp,job,work} "$initramfs"/{modules,root}
  cp "$home"/kernel/boot/vmlinuz-* "$home/vmlinuz"
  cp "$home/kernel/usr/bin/busybox" "$initramfs"
  cp "$home/kernel/usr/bin/busybox" "$root/usr/bin"
  ln -sf busybox "$root/usr/bin/sh"
  ln -sf usr/{bin,lib,lib64} "$root"
  # Each module comes after those that it needs.
  for module in netfs 9pnet 9pnet_virtio 9p drm drm_kms_helper drm_shmem_helper vgem; do
    number=$((number + 1))
    xzcat "$(find "$home/kernel" -name "$module.ko.xz")" >"$initramfs/modules/$number-$module.ko"
  done
  rm -r "$home/kernel"
}

run() {
  local name status=1
  job=$(mktemp -d)
  trap 'rm -rf "$job"' EXIT
  cp -r "$home/initramfs" "$job"
  cp "$scripts/drivers/guest-init" "$job/initramfs/init"
  (cd "$job/initramfs" && find . | cpio --quiet --create --format newc) >"$job/initramfs.cpio"
  {
    for name in $(compgen -e WAVEFALL_); do
      echo "export $name=$(quoted "${!name}")"
    done
    echo "exec $(quoted "$@")"
  } >"$job/command"

  # QEMU's options write a comma twice.
  local share=security_model=none,multidevs=remap
  # With QEMU 7.2's AVX2, llvmpipe draws text as blocks and computes wrong spectra.
  qemu-system-x86_64 -accel tcg -cpu max,-avx2 -smp 2 -m 4096 -nic none -nodefaults -display none -no-reboot \
    -kernel "$home/vmlinuz" -initrd "$job/initramfs.cpio" -append 'console=ttyS0 quiet panic=-1 mitigations=off' \
    -virtfs "local,mount_tag=root,$share,readonly=on,path=${home//,/,,}/root" \
    -virtfs "local,mount_tag=work,$share,path=${PWD//,/,,}" -virtfs "local,mount_tag=job,$share,path=${job//,/,,}" \
    -serial "file:$job/console" -chardev file,id=out,path=/dev/fd/3,append=on -serial chardev:out \
    -chardev file,id=err,path=/dev/fd/4,append=on -serial chardev:err </dev/null 3> >(cat) 4> >(cat >&2)
  if ! read -r status <"$job/status"; then
    echo "error: the guest stopped before the command ended:" >&2
    cat "$job/console" >&2
  fi
  return "$status"
}

# Quotes words for the guest's shell, which does not read all that `printf %q` writes.
quoted() {
  printf "'%s' " "${@//\'/\'\\\'\'}"
}
