# Runs tests/drivers/commands.sh on one driver and judges the results. Sourced by scripts/test-drivers and scripts/test-wine.

trial_tools=(xvfb xauth python3-numpy python3-pil)
# The pointer starts in the middle of the screen, which is then outside the window.
with_display=(xvfb-run --auto-servernum --server-args='-screen 0 3200x2000x24')

# trial DRIVER PROGRAM COMMAND...
# COMMAND runs in target/trials/DRIVER, which holds the inputs, commands.sh and a copy of PROGRAM, and keeps the results.
trial() (
  local driver=$1 program=$2 folder=target/trials/$1 judge=$PWD/tests/drivers/judge.py
  shift 2
  echo "== $driver ($folder)"
  rm -rf "$folder" && mkdir -p "$folder" && cp tests/drivers/commands.sh "$folder" || exit
  cp "$program" "$folder/wavefall$([[ $program != *.exe ]] || echo .exe)" && cd "$folder" || exit
  export WAVEFALL_CACHE_DIR=cache WAVEFALL_CONFIG_DIR=config
  /usr/bin/python3 "$judge" prepare "$driver" && "$@" && /usr/bin/python3 "$judge" judge "$driver"
)
