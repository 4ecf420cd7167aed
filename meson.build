project(
  'fastreg', 'c', 'cython',
  meson_version: '>=1.5',
  default_options: ['buildtype=release', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)
libm = meson.get_compiler('c').find_library('m', required: false)

checked = get_option('boundscheck') ? 'True' : 'False'
add_project_arguments(
  '-Xboundscheck=' + checked, '-Xinitializedcheck=' + checked, '-Xwraparound=False',
  '-Xcdivision=True', '-Xauto_pickle=False',
  language: 'cython',
)
add_project_arguments('-fno-math-errno', '-fno-trapping-math', language: 'c')

# One C file, compiled once for each instruction set. kernels.pyx picks among them at import.
instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mfma', '-mprefer-vector-width=512'],
  }
endif
simd = []
foreach name, flags : instruction_sets
  simd += static_library(
    name, 'fastreg/_simd/simd.c',
    c_args: flags + ['-DTABLE=simd_' + name, '-ffp-contract=fast'],
    pic: true,
  )
endforeach

# Cython's memoryview support, compiled once for all the modules.
utility = custom_target(
  output: '_cython_utility.c',
  command: [meson.get_compiler('cython').cmd_array(), '-3', '--generate-shared=@OUTPUT@'],
)
py.extension_module('_cython_utility', utility, subdir: 'fastreg', install: true)

extensions = {
  '_simd': ['crew', 'kernels'],
  '_design': ['dense_loops', 'moment_loops', 'sparse_loops'],
  '_families': ['losses'],
  '_solver': [
    'anderson', 'blocks', 'cholesky', 'columns', 'gap', 'ledger', 'likelihood', 'newton',
    'point_solver', 'predictions', 'proximal', 'pulse', 'quadratic', 'rounding', 'schedule', 'screen',
    'secant', 'subproblem', 'sweep', 'table', 'terms', 'tied',
  ],
}
foreach package, modules : extensions
  foreach module : modules
    py.extension_module(
      module, 'fastreg' / package / module + '.pyx',
      cython_args: '--shared=fastreg._cython_utility',
      include_directories: 'fastreg/_simd',
      link_with: module == 'kernels' ? simd : [],
      dependencies: libm,
      subdir: 'fastreg' / package,
      install: true,
    )
  endforeach
endforeach

install_subdir('fastreg', install_dir: py.get_install_dir(), install_tag: 'python-runtime')
