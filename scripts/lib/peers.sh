# shellcheck shell=bash disable=SC2154  # $cache and $lib come from setup.sh
# Installs the frameworks that the benchmark compares with. Source local-models.sh first.

# Each has an environment of its own, because they need different major versions of LangChain.
install_peer() {
  say "Installing ${1^^} from PyPI into $cache/peer-$1"
  make_venv "$cache/peer-$1" --no-deps --requirement "$lib/peer-$1.txt"
}

# Leaves an interpreter for each at $cache/peer-NAME/bin/python.
need_peers() {
  local name python
  python=$(python3 --version)
  if python3 -c 'import sys; sys.exit(sys.version_info < (3, 13))'; then
    say "Not installing the peers: RAI needs Python 3.12 or older, and this is $python."
    return
  fi
  for name in rosa rai; do
    [[ -x $cache/peer-$name/bin/python ]] || rm -f "$cache/peer-$name.done"
    once "peer-$name" "$python $(cat "$lib/peer-$name.txt")" install_peer "$name"
  done
}
