"""Runs a loop nest that is written in Python, both by Python and by Hetero."""

import ast
import itertools
import math
import struct
import subprocess
from dataclasses import dataclass, field

CODES = {"i32": ("<i4", "i"), "f32": ("<f4", "f"), "f64": ("<f8", "d")}
OPS = {
    ast.Add: ("addi", "addf"),
    ast.Sub: ("subi", "subf"),
    ast.Mult: ("muli", "mulf"),
    ast.FloorDiv: ("divsi", None),
    ast.Mod: ("remsi", None),
    "min": ("minsi", "minimumf"),
    "max": ("maxsi", "maximumf"),
}
PREDICATES = {
    ast.Lt: ("slt", "olt"),
    ast.LtE: ("sle", "ole"),
    ast.Gt: ("sgt", "ogt"),
    ast.GtE: ("sge", "oge"),
    ast.Eq: ("eq", "oeq"),
    ast.NotEq: ("ne", "une"),
}


@dataclass
class Nest:
    text: str
    element: str
    sizes: dict = field(default_factory=dict)
    shapes: dict = field(default_factory=dict)
    data: dict = field(default_factory=dict)
    # Whether sizes and shapes are constants, and scalars live in memory.
    is_static: bool = False
    has_cells: bool = False

    def written(self):
        names = {
            node.value.id
            for node in ast.walk(ast.parse(self.text))
            if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
        }
        return [name for name in self.shapes if name in names]


class Array:
    def __init__(self, shape, values, wraps):
        self.shape, self.values, self.wraps = shape, list(values), wraps

    def place(self, subscripts):
        place = 0
        subscripts = subscripts if isinstance(subscripts, tuple) else (subscripts,)
        for subscript, size in zip(subscripts, self.shape, strict=True):
            if not 0 <= subscript < size:
                raise IndexError
            place = place * size + subscript
        return place

    def __getitem__(self, subscripts):
        return self.values[self.place(subscripts)]

    def __setitem__(self, subscripts, value):
        if self.wraps:
            value = (value + 2**31) % 2**32 - 2**31
        self.values[self.place(subscripts)] = value


def interpret(nest):
    """The written arrays, or None if an access is out of range."""
    arrays = {
        name: Array(shape, nest.data[name], nest.element == "i32")
        for name, shape in nest.shapes.items()
    }
    try:
        exec(nest.text, arrays | nest.sizes)
    except IndexError:
        return None
    return [arrays[name].values for name in nest.written()]


class Translator:
    """Writes scf. A variable whose name starts with `s` holds an element."""

    def __init__(self, nest):
        self.nest, self.lines, self.names, self.cells = nest, [], {}, {}
        self.numbers = itertools.count()

    def emit(self, text):
        name = f"%v{next(self.numbers)}"
        self.lines.append(f"{name} = {text}")
        return name

    def type_of(self, array):
        shape = self.nest.shapes[array]
        sizes = "".join(f"{size if self.nest.is_static else '?'}x" for size in shape)
        return f"memref<{sizes}{self.nest.element}>"

    def access(self, node):
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        subscripts = ", ".join(self.value(part, "index") for part in parts)
        return f"%{node.value.id}[{subscripts}] : {self.type_of(node.value.id)}"

    def condition(self, node):
        if isinstance(node, ast.BoolOp):
            x, y = map(self.condition, node.values)
            op = "andi" if isinstance(node.op, ast.And) else "ori"
            return self.emit(f"arith.{op} {x}, {y} : i1")
        is_data = isinstance(node.left, ast.Subscript)
        kind = self.nest.element if is_data else "index"
        x, y = self.value(node.left, kind), self.value(node.comparators[0], kind)
        is_float = kind[0] == "f"
        predicate = PREDICATES[type(node.ops[0])][is_float]
        return self.emit(f"arith.cmp{'if'[is_float]} {predicate}, {x}, {y} : {kind}")

    def value(self, node, kind):
        is_float = kind[0] == "f"
        if isinstance(node, ast.Constant | ast.UnaryOp):
            number = (float if is_float else int)(ast.literal_eval(node))
            return self.emit(f"arith.constant {number} : {kind}")
        if isinstance(node, ast.Subscript):
            return self.emit(f"memref.load {self.access(node)}")
        if isinstance(node, ast.IfExp):
            test = self.condition(node.test)
            x, y = self.value(node.body, kind), self.value(node.orelse, kind)
            return self.emit(f"arith.select {test}, {x}, {y} : {kind}")
        if isinstance(node, ast.Name):
            if node.id in self.cells:
                return self.emit(f"memref.load {self.cells[node.id]}")
            value = self.names[node.id]
            if node.id[0] == "s" or kind == "index":
                return value
            value = self.emit(f"arith.index_cast {value} : index to i32")
            if is_float:
                return self.emit(f"arith.sitofp {value} : i32 to {kind}")
            return value
        if isinstance(node, ast.Call):
            op, parts = node.func.id, node.args
        else:
            op, parts = type(node.op), [node.left, node.right]
        x, y = (self.value(part, kind) for part in parts)
        return self.emit(f"arith.{OPS[op][is_float]} {x}, {y} : {kind}")

    def assign(self, target, node):
        is_index = isinstance(target, ast.Name) and target.id[0] != "s"
        value = self.value(node, "index" if is_index else self.nest.element)
        if isinstance(target, ast.Subscript):
            self.lines.append(f"memref.store {value}, {self.access(target)}")
        elif target.id in self.cells:
            self.lines.append(f"memref.store {value}, {self.cells[target.id]}")
        else:
            self.names[target.id] = value

    def region(self, body, carried, arguments):
        outside = self.names
        self.names = outside | arguments
        self.block(body)
        if carried:
            values = ", ".join(self.names[name] for name in carried)
            types = ", ".join(self.nest.element for _ in carried)
            self.lines.append(f"scf.yield {values} : {types}")
        self.names = outside

    def control(self, node):
        assigned = {
            each.id
            for each in ast.walk(node)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        carried = sorted(n for n in assigned if n[0] == "s" and n in self.names)
        label = f"%v{next(self.numbers)}"
        head = f"{label}:{len(carried)} = " if carried else ""
        types = f" -> ({', '.join(self.nest.element for _ in carried)})"
        if isinstance(node, ast.If):
            test = self.condition(node.test)
            self.lines.append(f"{head}scf.if {test}{types if carried else ''} {{")
            self.region(node.body, carried, {})
            self.lines.append("} else {")
            self.region(node.orelse, carried, {})
        else:
            parts = [*node.iter.args, ast.Constant(1)][:3]
            first, end, step = (self.value(part, "index") for part in parts)
            arguments = {n: f"{label}_{n}" for n in [node.target.id, *carried]}
            starts = ", ".join(f"{arguments[n]} = {self.names[n]}" for n in carried)
            self.lines.append(
                f"{head}scf.for {arguments[node.target.id]} = {first} to {end} step "
                f"{step}{f' iter_args({starts}){types}' if carried else ''} {{"
            )
            self.region(node.body, carried, arguments)
        self.lines.append("}")
        self.names |= {name: f"{label}#{i}" for i, name in enumerate(carried)}

    def block(self, body):
        for node in body:
            if isinstance(node, ast.Assign):
                self.assign(node.targets[0], node.value)
            elif isinstance(node, ast.AugAssign):
                self.assign(node.target, ast.BinOp(node.target, node.op, node.value))
            else:
                self.control(node)

    def function(self):
        nest = self.nest
        arguments = [f"%{name}: {self.type_of(name)}" for name in nest.shapes]
        for name, size in nest.sizes.items():
            arguments += [] if nest.is_static else [f"%{name}: i32"]
            self.names[name] = self.emit(
                f"arith.constant {size} : index"
                if nest.is_static
                else f"arith.index_cast %{name} : i32 to index"
            )
        if nest.has_cells:
            kind = f"memref<{nest.element}>"
            self.cells["s"] = f"{self.emit(f'memref.alloca() : {kind}')}[] : {kind}"
        self.block(ast.parse(nest.text).body)
        body = "\n".join(self.lines)
        return f"func.func @nest({', '.join(arguments)}) {{\n{body}\nreturn\n}}\n"


def save(path, element, shape, values):
    descr, code = CODES[element]
    fields = {"descr": descr, "fortran_order": False, "shape": tuple(shape)}
    header = (repr(fields).ljust(117) + "\n").encode()
    data = struct.pack(f"<{len(values)}{code}", *values)
    path.write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data)


def load(path, element):
    content = path.read_bytes()
    data = content[10 + struct.unpack_from("<H", content, 8)[0] :]
    return [value for (value,) in struct.iter_unpack(CODES[element][1], data)]


def run(nest, folder, device):
    """The written arrays, or else the message with which Hetero refused."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "nest.mlir").write_text(Translator(nest).function())
    command = ["hetero", "run", "nest.mlir", "--device", device]
    for name, shape in nest.shapes.items():
        save(folder / f"{name}.npy", nest.element, shape, nest.data[name])
        command.append(f"--input={name}.npy")
    if not nest.is_static:
        command += [f"--input={size}" for size in nest.sizes.values()]
    command += [f"--output={name}-out.npy" for name in nest.written()]
    (folder / "command").write_text(" ".join(command) + "\n")
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        return f"status {done.returncode}: {done.stderr}"
    return [load(folder / f"{name}-out.npy", nest.element) for name in nest.written()]


def agree(got, want):
    return isinstance(got, list) and all(
        x == y or (math.isnan(x) and math.isnan(y))
        for xs, ys in zip(got, want, strict=True)
        for x, y in zip(xs, ys, strict=True)
    )
