"""hetero-cc stands in for cc, in commands, builds and the package.

Usage: test_driver.py BUILD_FOLDER [unittest's options]
"""

import shutil
import sys
import unittest

from support import FLAGS, VERDICT, ScratchTest, run, run_traced

PRODUCT = """\
#include "product.h"
void product(int n, const int *a, int *c) {
  int i, j, k, unused;
#pragma omp parallel for private(j, k)
  for (i = 0; i < n; i++)
    for (j = 0; j < n; j++)
      for (k = 0; k < n; k++)
        c[i * n + j] += SCALE * a[i * n + k] * a[k * n + j];
}
int line(void) { return __LINE__; }
"""
HEADER = """\
#define SCALE 1
void product(int n, const int *a, int *c);
int line(void);
"""
MAIN = """\
#include "product.h"
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int i, n = argc > 1 ? atoi(argv[1]) : 32;
  int *a = (int *)malloc(sizeof(int) * n * n), *c = (int *)calloc(n * n, sizeof(int));
  for (i = 0; i < n * n; i++)
    a[i] = 1;
  product(n, a, c);
  printf("%d %d\\n", c[n * n - 1], line());
  return 0;
}
"""
MAKEFILE = """\
CFLAGS = -O2 -fopenmp -MMD
LDFLAGS = -fopenmp
main: main.o product.o
-include *.d
"""
CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(Product C)
find_package(OpenMP REQUIRED)
add_library(product STATIC product.c)
target_link_libraries(product PUBLIC OpenMP::OpenMP_C)
add_executable(main main.c)
target_link_libraries(main product)
"""
OFFLOADED = ("32 10\n", 1)
KEPT = ("32 10\n", 0)


class Driver(ScratchTest):
    build_folder: str

    def setUp(self):
        super().setUp()
        self.main = self.folder / "main"
        self.write({"product.c": PRODUCT, "product.h": HEADER, "main.c": MAIN})

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).write_text(text)

    def here(self, *command, **options):
        return run(*command, cwd=self.folder, **options)

    def link(self, *flags, compiler="hetero-cc", **variables):
        files = ["main.c", "product.c", "-o", "main"]
        return self.here(compiler, *flags, *files, **variables)

    def test_messages_and_status_are_the_compilers(self):
        for flags, status in [(["-Wall"], 0), (["-Wall", "-Werror"], 1)]:
            command = [*FLAGS, *flags, "-c", "product.c"]
            expected = self.here("cc", *command, status=status).stderr
            self.assertIn("product.c:3:", expected)
            given = self.here("hetero-cc", *command, status=status).stderr
            self.assertEqual(given, expected)

    def test_commands_that_generate_no_code_pass_through(self):
        for flags in [["-E", "product.c"], ["-MM", "product.c"], ["--version"]]:
            self.assertEqual(
                self.here("hetero-cc", *flags).stdout, self.here("cc", *flags).stdout
            )

    def test_report(self):
        self.assertEqual(
            self.link("--hetero-report").stderr, "product.c:4: offloaded: c from a\n"
        )
        self.assertEqual(self.link().stderr, "")
        self.assertIn("scf.for", self.link("--hetero-print-mlir").stdout)

    def test_flags_and_compilers(self):
        self.write({"flags": "-O1 -g -fopenmp"})
        for flags, variables in [
            (["-std=c89", "-pedantic-errors", "@flags"], {}),
            (["-x", "c++", "-std=c++98", "-flto"], {}),
            (["-O2"], {"HETERO_CC": "clang-22"}),
        ]:
            with self.subTest(flags=flags):
                self.link(*flags, **variables)
                self.assertEqual(run_traced(self.main), OFFLOADED)

    def test_the_cxx_driver_takes_c_files_for_cxx(self):
        self.here("hetero-c++", "product.c", "main.c", "-o", "main")
        self.assertEqual(run_traced(self.main), OFFLOADED)

    def test_flags_that_a_kernel_would_not_honour(self):
        report = self.link("-ftrapv", "--hetero-report").stderr
        self.assertEqual(report, "product.c:4: kept: it is compiled with -ftrapv\n")
        self.assertEqual(run_traced(self.main), KEPT)

    def test_a_file_that_only_gcc_can_parse_is_built(self):
        nested = "int outer(void) { int inner(void) { return 1; } return inner(); }\n"
        self.write({"product.c": PRODUCT + nested})
        report = self.link("--hetero-report").stderr
        self.assertIn("kept: Clang cannot parse the file: product.c:11:", report)
        self.assertEqual(run_traced(self.main), KEPT)

    def test_a_call_that_the_compiler_refuses_is_withdrawn(self):
        self.write({"product.c": PRODUCT + "int hetero_cc_run;\n"})
        (verdict,) = VERDICT.findall(self.link("--hetero-report").stderr)
        self.assertIn("the compiler refuses the call", verdict[3])
        self.assertEqual(run_traced(self.main), KEPT)

    def test_a_missing_or_circular_compiler_is_an_error(self):
        for name, message in [("no-such-cc", "not found"), ("hetero-cc", "leads back")]:
            self.assertIn(message, self.link(status=1, HETERO_CC=name).stderr)

    def test_with_no_device_named_only_large_products_launch(self):
        self.link("-O2")
        self.assertEqual(run(self.main, HETERO_TRACE="1").stderr, "")
        large = run(self.main, "600", HETERO_TRACE="1")
        self.assertEqual(large.stdout, "600 10\n")
        self.assertRegex(
            large.stderr, r"^hetero: launch nest on host: 600x600xi32.*\n$"
        )

    def test_the_loop_runs_without_a_usable_device(self):
        self.link()
        result = run(self.main, HETERO_DEVICE="cuda:99", HETERO_CC_VERBOSE="1")
        self.assertEqual(result.stdout, "32 10\n")
        self.assertRegex(result.stderr, "product.c:4: the loop runs: .*cuda:99")
        self.assertEqual(run(self.main, HETERO_DEVICE="cuda:99").stderr, "")

    def test_make(self):
        self.write({"Makefile": MAKEFILE})
        self.here("make", "CC=hetero-cc")
        self.assertEqual(run_traced(self.main), OFFLOADED)
        dependencies = (self.folder / "product.d").read_text()
        self.assertEqual(dependencies, "product.o: product.c product.h\n")
        # The objects need no help to link.
        self.here("cc", "-fopenmp", "main.o", "product.o", "-o", "main")
        self.assertEqual(run_traced(self.main), OFFLOADED)

    def test_cmake(self):
        self.write({"CMakeLists.txt": CMAKE_LISTS})
        self.here("cmake", "-GNinja", "-B", "out", CC="hetero-cc")
        self.here("cmake", "--build", "out")
        self.assertEqual(run_traced(self.folder / "out/main"), OFFLOADED)
        self.write({"product.h": HEADER.replace("SCALE 1", "SCALE 2")})
        self.here("cmake", "--build", "out")
        self.assertEqual(run_traced(self.folder / "out/main"), ("64 10\n", 1))

    def test_the_installed_component(self):
        prefix = self.folder / "prefix"
        install = ["cmake", "--install", self.build_folder, "--prefix", prefix]
        run(*install)
        self.assertEqual(list(prefix.rglob("*loops*")), [])
        run(*install, "--component", "cc")
        self.link(compiler=prefix / "bin/hetero-c++")
        self.assertEqual(run_traced(self.main), OFFLOADED)
        # The program outlives the installation.
        shutil.rmtree(prefix)
        self.assertEqual(run_traced(self.main), KEPT)


if __name__ == "__main__":
    Driver.build_folder = sys.argv.pop(1)
    unittest.main()
