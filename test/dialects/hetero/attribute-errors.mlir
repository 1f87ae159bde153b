// What is refused in the dialect's attributes, and where they may not stand.
// RUN: hetero-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{unknown field 'tiles'; the fields are tile, }}
func.func private @f() attributes {schedule = #hetero.schedule<tiles = [1, 2, 3]>}

// -----

// expected-error @+1 {{field 'stages' is given twice}}
func.func private @f() attributes {schedule = #hetero.schedule<stages = 2, stages = 3>}

// -----

// expected-error @+1 {{expected 3 numbers, but got 2}}
func.func private @f() attributes {schedule = #hetero.schedule<tile = [64, 64]>}

// -----

// expected-error @+1 {{tile is 0; it must be from 1 to}}
func.func private @f() attributes {schedule = #hetero.schedule<tile = [64, 0, 8]>}

// -----

// expected-error @+1 {{vector is 3; it must be a power of two}}
func.func private @f() attributes {schedule = #hetero.schedule<vector = 3>}

// -----

// expected-error @+1 {{expected one of: threads, cp_async, tma}}
func.func private @f() attributes {schedule = #hetero.schedule<copy = dma>}

// -----

// expected-error @+1 {{unknown target 'sm_1'}}
module attributes {hetero.target = #hetero.target<"sm_1">} {}

// -----

// expected-error @+1 {{multiprocessors is 0}}
module attributes {hetero.target = #hetero.target<"sm_80", multiprocessors = 0>} {}

// -----

// expected-error @+1 {{only sm_ targets can choose 'opencl'}}
module attributes {hetero.target = #hetero.target<"spirv-gpu", opencl = false>} {}

// -----

// expected-error @+1 {{needs a #hetero.target as its 'hetero.target'}}
module attributes {hetero.target = "sm_80"} {}

// -----

// expected-error @+1 {{has a view with unit = 2 on a tensor of rank 2}}
func.func private @f(tensor<4x4xf32> {hetero.view = #hetero.view<unit = 2>})

// -----

// expected-error @+1 {{expects 1 sizes on a tensor of rank 2}}
func.func private @f(tensor<4x4xf32> {hetero.view = #hetero.view<unit = 1, expect = [4]>})

// -----

// expected-error @+1 {{'whole' needs 'aligned'}}
func.func private @f(tensor<4x4xf32> {hetero.view = #hetero.view<unit = 1, whole = true>})

// -----

// expected-error @+1 {{on something that is no tensor}}
func.func private @f(f32 {hetero.view = #hetero.view<unit = -1>})

// -----

// expected-error @+1 {{needs a #hetero.view as its 'hetero.view'}}
func.func private @f(tensor<4x4xf32> {hetero.view = 1})

// -----

// expected-error @+1 {{needs the number of a tensor argument as 'hetero.updates'}}
func.func private @f(tensor<4x4xf32>) -> (tensor<4x4xf32> {hetero.updates = 1})

// -----

// expected-error @+1 {{takes no value for 'hetero.no_workspace'}}
func.func private @f() attributes {hetero.no_workspace = false}

// -----

// expected-error @+1 {{cannot have the attribute 'hetero.no_workspaces'}}
func.func private @f() attributes {hetero.no_workspaces}

// -----

// expected-error @+1 {{needs a 'hetero.signature' as hetero-infer-signature writes it}}
func.func private @f() attributes {hetero.signature = {inputs = []}}

// -----

// expected-error @+1 {{names an input or axis that it lacks}}
func.func private @f() attributes {hetero.signature = {inputs = [], outputs = [{type = f32, sizes = [[0, 0]]}]}}
