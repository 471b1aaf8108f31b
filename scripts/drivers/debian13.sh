# Unpacks Debian 13's packages into a folder, and installs nothing. Sourced by the scripts beside it.

# unpack_debian13 ROOT PACKAGE...
# Takes each package with all that it depends on. With BACKPORTS=1, the backported version is preferred.
unpack_debian13() {
  local root=$1 state=$1.apt mirror archive
  shift
  mirror=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
    awk '$1 ~ /^(bookworm|trixie|stable|oldstable)$/ && !found++ { print $2 }')
  mirror=${DEBIAN_MIRROR:-$mirror}
  if [ -z "$mirror" ]; then
    echo "error: apt has no source for Debian 12 or 13. Name a mirror in DEBIAN_MIRROR" >&2
    return 1
  fi

  rm -rf "$state"
  mkdir -p "$state"/{lists,archives}/partial "$state/empty" "$root"
  touch "$state/status"
  local suite suites=(trixie ${BACKPORTS:+trixie-backports})
  for suite in "${suites[@]}"; do
    echo "deb [arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$state/sources.list"
  # The system's hooks would act on the system's own lists and caches.
  cat >"$state/apt.conf" <<CONF
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear Acquire::IndexTargets::deb::DEP-11;
Acquire::Languages "none";
APT::Install-Recommends "false";
APT::Sandbox::User "$(id -un)";
Debug::NoLocking "true";
Dir::Cache "$state";
Dir::Etc::SourceList "$state/sources.list";
Dir::Etc::SourceParts "$state/empty";
Dir::Etc::PreferencesParts "$state/empty";
Dir::State "$state";
Dir::State::status "$state/status";
CONF
  apt-get -c "$state/apt.conf" -qq update --error-on=any </dev/null >&2
  apt-get -c "$state/apt.conf" -qq install --download-only --target-release "${suites[-1]}" "$@" </dev/null >&2
  for archive in "$state"/archives/*.deb; do
    dpkg-deb --extract "$archive" "$root"
  done
  rm -rf "$state"
}
