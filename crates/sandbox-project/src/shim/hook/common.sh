# Keeps sandbox's shims first on PATH, with one for each tool that PATH has.
__sandbox_refresh() {
  local code
  __sandbox_watched=()
  __sandbox_stamp=
  if code=$(PATH=${PATH-} %%COMMAND%% %%FOLDER%%); then
    eval "$code"
  else
    # The shims that are there must still come first. This is not tried again until PATH changes.
    __sandbox_stamp=/
    [[ ${PATH-}: == %%FOLDER%%:* ]] || export PATH=%%FOLDER%%:${PATH-}
  fi
  __sandbox_path=$PATH
}

# Whether PATH, or a folder on it, has changed.
__sandbox_is_stale() {
  local folder
  [[ ${PATH-} == "${__sandbox_path-}" ]] || return 0
  if [[ ! -e $__sandbox_stamp ]]; then
    [[ -n $__sandbox_stamp || -e %%FOLDER%%/.shim ]]
    return
  fi
  for folder in ${__sandbox_watched[@]+"${__sandbox_watched[@]}"}; do
    [[ $folder -nt $__sandbox_stamp ]] && return 0
  done
  return 1
}

# The same before the command in $1. The folders are looked at only if it may name a tool,
# as any word may in a virtualenv.
__sandbox_is_stale_for() {
  case ${VIRTUAL_ENV:+python}$1 in
    %%PATTERN%%) __sandbox_is_stale ;;
    *) [[ ${PATH-} != "${__sandbox_path-}" ]] ;;
  esac
}

# A virtualenv, conda and nvm all run `hash -r` once they have changed PATH, also where no trap
# reaches. It stands alone, since bash hands it on to scripts.
if ! typeset -f hash > /dev/null; then
  function hash {
    builtin hash "$@" || return
    if [[ ${1-} == -r && -z ${SANDBOX_ACTIVE+set} && ${PATH-} == *%%FOLDER%%* && -x %%PROGRAM%% ]]; then
      eval "$(%%COMMAND%% %%FOLDER%%)"
      __sandbox_path=$PATH
    fi
  }
  [[ -z ${BASH_VERSION-} ]] || export -f hash
fi

__sandbox_refresh

