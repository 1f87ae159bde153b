#!/usr/bin/env bash
# Runs a command under Khronos's validation layer, with its synchronisation
# checks, and fails if the layer finds anything. ./dev installs the layer in
# HETERO_VULKAN_TOOLS; without that, the command just runs.
set -euo pipefail
[[ -n ${HETERO_VULKAN_TOOLS:-} ]] || exec "$@"

findings=$(mktemp)
trap 'rm -f "$findings"' EXIT
status=0
# The layer needs a newer libstdc++ than Debian 12 has.
LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$HETERO_VULKAN_TOOLS/lib \
  VK_ADD_LAYER_PATH=$HETERO_VULKAN_TOOLS/share/vulkan/explicit_layer.d \
  VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation \
  VK_KHRONOS_VALIDATION_VALIDATE_SYNC=true \
  VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING=false \
  VK_KHRONOS_VALIDATION_REPORT_FLAGS=error,warn \
  VK_KHRONOS_VALIDATION_LOG_FILENAME=$findings \
  "$@" || status=$?
if [[ -s $findings ]]; then
  cat "$findings" >&2
  exit 1
fi
exit "$status"
