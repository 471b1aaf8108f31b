# Runs Wavefall as a user would, on the inputs that judge.py made in the working folder. The arguments start the program.
# Each step leaves NAME.out, NAME.err and NAME.status for judge.py. It is plain sh, as the QEMU guest has nothing else.

step() {
  name=$1
  shift
  echo "  $name" >&2
  "$@" >"$name.out" 2>"$name.err"
  echo $? >"$name.status"
}

step devices "$@" devices
step tone "$@" spectrum tone.cf32 --rate 4096
for shape in $(cat shapes); do
  for size in 256 1000; do
    step "noise-$shape-$size" env WAVEFALL_KERNEL_SHAPE=$shape "$@" spectrum noise.cf32 --rate 4096 --fft $size
  done
  step "cut-$shape" env WAVEFALL_KERNEL_SHAPE=$shape "$@" cut tone.cf32 --rate 4096 --band=0:400 -o "cut-$shape.sigmf-meta"
done
step ripple "$@" sim ripple --size 32 --steps 4096 --set preset=box --probe probe.csv
step quantum "$@" sim quantum --init wave.npy --dump quantum.npy --steps 20 --set dt=0.001 --set potential=none
step turbulence "$@" sim turbulence --init vortex.npy --dump turbulence.npy --steps 20 --set dt=0.01 --set viscosity=0.1 \
  --set forcing=0
step galaxy "$@" sim galaxy --size 16 --init pair.npy --dump galaxy.npy --steps 10 --set dt=0.01 --set box=4
for path in copy auto; do
  step "surface-$path" "$@" render demo --duration 0.1 --view 3d --interop $path -o "surface-$path.png"
  step "render-$path" "$@" render demo --duration 0.1 --interop $path -o "render-$path.png"
  step "window-$path" "$@" demo --duration 0.1 --interop $path --frames 20 --screenshot "window-$path.png" --stats "window-$path.json"
done
step doctor "$@" doctor --json --device 0 --timeout 600
