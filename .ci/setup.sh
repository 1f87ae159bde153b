# shellcheck shell=bash
# What ./dev installs, and how. Each step does nothing if its work is done.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/hetero
linters=$tools/linters

build_packages=(
  ccache clang-22 cmake git lld-22 ninja-build python3 python3-venv xz-utils
  g++ make # what CMake picks for a project of the user's own
  libmlir-22-dev llvm-22-dev llvm-22-tools mlir-22-tools libzstd-dev zlib1g-dev
  libclang-22-dev libclang-cpp22 # for hetero-cc
  libcli11-dev libvulkan-dev ocl-icd-opencl-dev spirv-tools
  libclang-rt-22-dev libgmock-dev libgtest-dev
  libclblast1 libomp5 libopenblas0-pthread # what Hetero is compared with
)
test_packages=(
  chromium     # opens the report of `hetero explore`
  libblas-test # Netlib's testers
  llvm-22      # llvm-symbolizer, for the sanitizers' reports
  pkgconf python3-dev
)
# Intel's and AMD's compilers, which the tests run with no such hardware. They are
# unpacked and not installed, so that no other program finds them as drivers.
vendor_packages=(intel-opencl-icd)
# Debian 12's own RADV is older than cooperative matrices.
vendor_backports=(mesa-vulkan-drivers libdrm2 libdrm-amdgpu1)
vendor_libraries=(
  libigc1 libigdfcl1 libigdgmm12
  libelf1 libexpat1 libllvm15 libwayland-client0 libx11-xcb1 libxcb-dri3-0
  libxcb-present0 libxcb-randr0 libxcb-shm0 libxcb-sync1 libxcb-xfixes0 libxshmfence1
)
lint_packages=(clang-format-22 clang-tidy-22 shellcheck)
lint_wheels=(mypy==2.5.0 nanobind==3.1.0 ruff==0.17.8)
# ptxas and the headers that the tests compare Hetero's declarations with.
cuda_wheels=(
  nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85
  nvidia-cuda-runtime==13.0.96 nvidia-cublas==13.1.0.3
)
# Debian's PoCL cannot load SPIR-V.
pocl_package=pocl-cpu=7.1
# Debian's builds of these are older than cooperative matrices.
vulkan_packages=(
  mesa-lavapipe=26.2 spirv-tools=2026.4 vulkan-validation-layers=1.4.341.0
  libvulkan-headers=1.4.341.0
)
# PyPI's PyTorch brings 5 GB of CUDA libraries; conda-forge has a build for CPUs.
pytorch_package='pytorch=2.13.0=cpu_generic*'
pytorch_wheels=(ml_dtypes==0.7.0 pytest==9.2.0 transformers==5.27.1)

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# Reports a part that Hetero can be built without, but that CI must have.
do_without() {
  [[ ${CI:-} != true ]] || die "$@"
  say "warning: $*"
}

is_installed() {
  [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

install_packages() {
  # Elsewhere than on Debian, CMake names whatever is missing.
  command -v dpkg-query >/dev/null || return 0
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q)
  for package; do
    is_installed "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local advice="as root, run: apt-get update && apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "packages are missing, and so is sudo; $advice"
    apt=(sudo "${apt[@]}")
  fi
  say "installing ${missing[*]}"
  "${apt[@]}" update || say "warning: could not refresh every package list"
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" ||
    die "could not install the packages. Debian 12 has LLVM 22 in" \
      "bookworm-security; with that source enabled, $advice"
}

# install_wheels FOLDER PIP_ARGUMENT... makes FOLDER a virtual environment.
install_wheels() {
  local folder=$1
  shift
  [[ $(cat "$folder/installed" 2>/dev/null) != "$*" ]] || return 0
  say "installing $* in $folder"
  python3 -m venv --clear "$folder" &&
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$@" &&
    echo "$*" >"$folder/installed"
}

# install_conda_packages FOLDER PACKAGE... makes FOLDER a conda environment.
install_conda_packages() {
  local folder=$1 conda
  shift
  conda=$(type -P micromamba || type -P mamba || type -P conda) || return
  say "installing $* in $folder"
  "$conda" create --yes --quiet --prefix "$folder" --override-channels \
    --channel conda-forge "$@"
}

install_pocl() {
  [[ ! -f $tools/pocl/etc/OpenCL/vendors/pocl.icd ]] || return 0
  install_conda_packages "$tools/pocl" "$pocl_package"
}

# Its Python is not Debian's, so the tests run one wheel on two versions.
install_pytorch() {
  local folder=$tools/pytorch python=python=3.12 wanted
  wanted="$python $pytorch_package ${pytorch_wheels[*]}"
  [[ $(cat "$folder/installed" 2>/dev/null) != "$wanted" ]] || return 0
  rm -rf "$folder"
  install_conda_packages "$folder" "$python" pip "$pytorch_package" &&
    "$folder/bin/python" -m pip install --quiet --disable-pip-version-check \
      --root-user-action ignore "${pytorch_wheels[@]}" &&
    echo "$wanted" >"$folder/installed"
}

set_up_pytorch() {
  [[ -z ${PYTORCH_PYTHON:-} ]] || return 0
  if install_pytorch; then
    export PYTORCH_PYTHON=$tools/pytorch/bin/python
  else
    do_without "no PyTorch, which the Python tests need. It is conda-forge's" \
      "$pytorch_package, which ./dev installs if micromamba, mamba or conda is on" \
      "PATH; or set PYTORCH_PYTHON to an interpreter that has it"
  fi
}

# The OpenCL loader reads one folder of drivers, so PoCL and the system's are
# linked into one. PoCL comes last, and replaces the system's copy of itself.
set_up_opencl() {
  install_pocl || do_without "no OpenCL driver for the CPU. It is conda-forge's" \
    "$pocl_package, which ./dev installs if micromamba, mamba or conda is on PATH" \
    "and can reach that channel"
  local driver system=${OCL_ICD_VENDORS:-/etc/OpenCL/vendors}
  local vendors
  vendors=$tools/vendors/$(cksum <<<"$system" | cut -d' ' -f1)
  # A single driver named by the user, or the folder of an enclosing ./dev.
  [[ -d $system || -z ${OCL_ICD_VENDORS:-} ]] || return 0
  [[ $system != "$tools"/vendors/* ]] || return 0
  mkdir -p "$vendors"
  find "$vendors" -xtype l -delete
  local -A drivers=()
  for driver in "$system"/*.icd "$tools"/pocl/etc/OpenCL/vendors/*.icd; do
    [[ ! -f $driver ]] || drivers[${driver##*/}]=$(realpath "$driver")
  done
  for driver in "${drivers[@]}"; do
    ln -sf "$driver" "$vendors/"
  done
  export OCL_ICD_VENDORS=$vendors
}

install_vulkan() {
  local folder=$tools/vulkan
  [[ $(cat "$folder/installed" 2>/dev/null) != "${vulkan_packages[*]}" ]] || return 0
  rm -rf "$folder"
  install_conda_packages "$folder" "${vulkan_packages[@]}" &&
    python3 "$(dirname "${BASH_SOURCE[0]}")/weaken.py" "$folder"/lib/libLLVM.so.* &&
    cp "$folder"/share/vulkan/icd.d/lvp_icd.*.json "$folder/lavapipe.json" &&
    echo "${vulkan_packages[*]}" >"$folder/installed"
}

# lavapipe joins the system's drivers, and replaces the system's copy of itself.
# The loader ignores both variables if the user has set VK_DRIVER_FILES.
set_up_vulkan() {
  if ! install_vulkan; then
    do_without "no Vulkan driver for the CPU. It is conda-forge's mesa-lavapipe," \
      "which ./dev installs if micromamba, mamba or conda is on PATH"
    return 0
  fi
  export HETERO_VULKAN_TOOLS=$tools/vulkan
  export HETERO_SPIRV_TOOLS=$tools/vulkan/lib/libSPIRV-Tools-shared.so
  [[ -z ${VK_DRIVER_FILES:-}${VK_ICD_FILENAMES:-} ]] || return 0
  export VK_ADD_DRIVER_FILES=${VK_ADD_DRIVER_FILES:-$tools/vulkan/lavapipe.json}
  export VK_LOADER_DRIVERS_DISABLE=${VK_LOADER_DRIVERS_DISABLE:-lvp_icd*}
}

# Fetches packages from the system's mirror into the current folder, and leaves the
# system's sources alone.
download_backports() {
  local mirror
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' |
    sed -n 1p)
  local apt=(apt-get -q -o "Dir::Etc::SourceList=$PWD/backports.list"
    -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$PWD/apt" -o "Dir::Cache=$PWD")
  mkdir -p apt/partial &&
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
      "$mirror bookworm-backports main" >backports.list &&
    "${apt[@]}" update && "${apt[@]}" download "${@/%//bookworm-backports}"
}

unpack_vendor_compilers() (
  local folder=$tools/vendor-compilers package
  local all="${vendor_packages[*]} ${vendor_backports[*]}"
  [[ $(cat "$folder/installed" 2>/dev/null) != "$all" ]] || return 0
  command -v dpkg-deb >/dev/null || return
  say "unpacking $all in $folder"
  rm -rf "$folder" && mkdir -p "$folder" && cd "$folder" &&
    apt-get -q download "${vendor_packages[@]}" &&
    download_backports "${vendor_backports[@]}" || return
  for package in *.deb; do
    dpkg-deb --extract "$package" . && rm "$package" || return
  done
  echo "$all" >installed
)

set_up_vendor_compilers() {
  if unpack_vendor_compilers; then
    export HETERO_VENDOR_COMPILERS=$tools/vendor-compilers
  else
    do_without "no compilers for Intel's and AMD's GPUs, which some tests need." \
      "They are in Debian's ${vendor_packages[*]} and, from bookworm-backports," \
      "${vendor_backports[*]}; try apt-get update"
  fi
}

set_up_cuda() {
  local toolkit=${CUDA_HOME:-/usr/local/cuda}
  if [[ ! -x $toolkit/bin/ptxas || ! -f $toolkit/include/cublasLt.h ]]; then
    if ! install_wheels "$tools/cuda" --no-deps "${cuda_wheels[@]}"; then
      do_without "no ptxas or CUDA headers, which some tests need. Install" \
        "the CUDA toolkit and set CUDA_HOME, or let pip reach PyPI"
      return 0
    fi
    toolkit=$(echo "$tools"/cuda/lib/python3*/site-packages/nvidia/cu13)
  fi
  export CUDA_HOME=$toolkit PATH=$toolkit/bin:$PATH
}

set_up_build() {
  install_packages "${build_packages[@]}"
  set_up_opencl
  set_up_vulkan
  set_up_cuda
}

set_up_tests() {
  install_packages "${test_packages[@]}" "${vendor_libraries[@]}"
  set_up_vendor_compilers
  set_up_pytorch
}

set_up_linters() {
  install_packages "${lint_packages[@]}" git python3-dev python3-venv
  install_wheels "$linters" "${lint_wheels[@]}" ||
    die "could not install ${lint_wheels[*]} from PyPI"
}
