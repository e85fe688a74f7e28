#!/bin/sh
# The `python` of scripts/on-standin. PyTorch finds NVIDIA's runtime by RPATH, which only a preload
# overrides, and the command may have replaced LD_PRELOAD since on-standin set it.
case ${LD_PRELOAD:-} in
*"${ON_STANDIN_PRELOAD:?run this through scripts/on-standin}"*) ;;
*) export LD_PRELOAD="${LD_PRELOAD:+$LD_PRELOAD:}$ON_STANDIN_PRELOAD" ;;
esac
exec "$ON_STANDIN_PYTHON" "$@"
