//! Writes programs as IR in SSA form. This file has the control flow and the accesses.
//!
//! Access N carries the metadata `!access.N`, whose name shows wherever it is printed.

mod values;

use super::case::Case;
use super::program::*;

pub const TAG: &str = "!access.";

#[derive(Clone, Copy)]
pub struct Dialect {
    pub typed_pointers: bool,
    /// The functions report their loops and accesses instead of touching memory.
    pub traced: bool,
}

impl Dialect {
    fn pointer_to(self, pointee: &str) -> String {
        if self.typed_pointers { format!("{pointee}*") } else { "ptr".to_owned() }
    }

    fn pointer_suffix(self) -> &'static str {
        if self.typed_pointers { "p0i8" } else { "p0" }
    }
}

/// All the cases must have one width of pointer.
pub fn module(cases: &[&Case], dialect: Dialect) -> String {
    let bits = cases[0].program.pointer_bits;
    let (ptr, p0) = (dialect.pointer_to("i8"), dialect.pointer_suffix());
    let mut lines = vec![
        format!("target datalayout = \"e-p:{bits}:{bits}-i64:64-n8:16:32:{bits}\""),
        "%record = type { i32, i16, i8, i8, [4 x i32] }".to_owned(),
        format!("declare void @unknown({ptr})"),
        "declare void @trace_loop(i32)".to_owned(),
        format!("declare void @trace_touch(i32, {ptr}, i64, i32)"),
        format!("declare void @llvm.memset.{p0}.i{bits}({ptr}, i8, i{bits}, i1)"),
    ];
    for copy in ["memcpy", "memmove"] {
        lines.push(format!(
            "declare void @llvm.{copy}.{p0}.{p0}.i{bits}({ptr}, {ptr}, i{bits}, i1)"
        ));
    }
    for name in ["smin", "smax", "umin", "umax"] {
        lines
            .extend([8, 16, 32, 64].map(|n| format!("declare i{n} @llvm.{name}.i{n}(i{n}, i{n})")));
    }
    for array in ARRAYS {
        lines.push(format!("@{array} = external global [{} x i8], align 8", 2 * GLOBAL_REACH));
    }
    for case in cases {
        let mut writer = Writer {
            program: &case.program,
            dialect,
            lines,
            names: 0,
            block: "entry".to_owned(),
            variables: vec![None; case.program.variables()],
        };
        writer.function(&case.name());
        lines = writer.lines;
    }
    lines.join("\n") + "\n"
}

#[derive(Clone, PartialEq)]
struct Value {
    ty: String,
    name: String,
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

/// The value of each variable that has one.
type Variables = Vec<Option<Value>>;

/// The end of a block, from which control goes on.
type Edge = (String, Variables);

/// A phi at the top of a cycle, which waits for its value on the back edge.
struct OpenPhi {
    line: usize,
    variable: usize,
}

struct Writer<'a> {
    program: &'a Program,
    dialect: Dialect,
    lines: Vec<String>,
    names: usize,
    block: String,
    variables: Variables,
}

impl Writer<'_> {
    fn emit(&mut self, instruction: String) {
        self.lines.push(format!("  {instruction}"));
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn define(&mut self, ty: &str, instruction: String) -> Value {
        let name = self.fresh("%v");
        self.emit(format!("{name} = {instruction}"));
        Value { ty: ty.to_owned(), name }
    }

    fn start(&mut self, block: &str) {
        self.lines.push(format!("{block}:"));
        self.block = block.to_owned();
    }

    fn edge(&self) -> Edge {
        (self.block.clone(), self.variables.clone())
    }

    fn jump(&mut self, target: &str) -> Edge {
        self.emit(format!("br label %{target}"));
        self.edge()
    }

    fn branch(&mut self, test: &Cond, then: &str, otherwise: &str) -> Edge {
        let test = self.test(test);
        self.emit(format!("br {test}, label %{then}, label %{otherwise}"));
        self.edge()
    }

    fn function(&mut self, name: &str) {
        let program = self.program;
        let ptr = self.dialect.pointer_to("i32");
        let noalias = if program.storage == Storage::Restrict { " noalias" } else { "" };
        let mut arguments = ARRAYS.map(|array| format!("{ptr}{noalias} %{array}")).to_vec();
        arguments.push(format!("{ptr} noalias %table"));
        for var in ARRAYS.iter().chain(&program.parameters) {
            let ty = var.ty.map_or(ptr.clone(), |ty| format!("i{}", ty.bits));
            let value = Value { ty, name: format!("%{var}") };
            arguments.extend(var.ty.map(|_| value.to_string()));
            self.variables[var.id] = Some(value);
        }
        self.lines.push(format!("\ndefine i32 @{name}(i32 %sum, {}) {{", arguments.join(", ")));
        self.start("entry");
        if program.storage == Storage::Global && !self.dialect.traced {
            let ty = format!("[{} x i8]", 2 * GLOBAL_REACH);
            for array in ARRAYS {
                let global = self.dialect.pointer_to(&ty);
                let middle = format!(
                    "getelementptr inbounds {ty}, {global} @{array}, i32 0, i32 {GLOBAL_REACH}"
                );
                self.variables[array.id] =
                    Some(self.define(&self.dialect.pointer_to("i8"), middle));
            }
        }
        self.statements(&program.body);
        self.lines.push("  ret i32 0\n}".to_owned());
    }

    fn statements(&mut self, body: &[Stmt]) {
        for statement in body {
            match statement {
                Stmt::Set(var, value) => {
                    let mut value = self.value(value);
                    // A variable keeps its type, so that its values can meet in a phi.
                    if let Some(old) = self.variables[var.id].clone() {
                        value = self.bitcast(value, &old.ty);
                    }
                    self.variables[var.id] = Some(value);
                }
                Stmt::Access(access) if self.dialect.traced => self.trace(access),
                Stmt::Access(access) => self.access(access),
                Stmt::If(test, then, otherwise) => self.conditional(test, then, otherwise),
                Stmt::Loop(inner) => self.repeat(inner),
                Stmt::Cycle { skip, first, second, again } => {
                    let [top, middle, exit] =
                        ["first", "second", "exit"].map(|stem| self.fresh(stem));
                    let entry = self.branch(skip, &middle, &top);
                    let phis = self.open_phis(&top, &[first, second]);
                    self.statements(first);
                    let through = self.jump(&middle);
                    self.join(&middle, entry, through);
                    self.statements(second);
                    self.branch(again, &top, &exit);
                    self.close_phis(phis);
                    self.start(&exit);
                }
            }
        }
    }

    fn conditional(&mut self, test: &Cond, then: &[Stmt], otherwise: &[Stmt]) {
        let [yes, no, end] = ["then", "else", "end"].map(|stem| self.fresh(stem));
        let mut other = self.branch(test, &yes, if otherwise.is_empty() { &end } else { &no });
        self.start(&yes);
        self.statements(then);
        let taken = self.jump(&end);
        if !otherwise.is_empty() {
            self.start(&no);
            self.variables = other.1;
            self.statements(otherwise);
            other = self.jump(&end);
        }
        self.join(&end, taken, other);
    }

    fn join(&mut self, block: &str, (from_a, a): Edge, (from_b, b): Edge) {
        self.start(block);
        for (variable, values) in a.into_iter().zip(b).enumerate() {
            self.variables[variable] = match values {
                (Some(a), Some(b)) if a == b => Some(a),
                (Some(a), Some(b)) => {
                    let phi = format!(
                        "phi {} [ {}, %{from_a} ], [ {}, %{from_b} ]",
                        a.ty, a.name, b.name
                    );
                    Some(self.define(&a.ty, phi))
                }
                _ => None,
            };
        }
    }

    fn repeat(&mut self, inner: &Loop) {
        let [header, body, exit] = ["loop", "body", "exit"].map(|stem| self.fresh(stem));
        self.trace_loop(1);
        self.jump(&header);
        let phis = self.open_phis(&header, &[&inner.body]);
        let mut leaving = None;
        if !inner.rotated {
            leaving = Some(self.branch(&inner.test, &body, &exit));
            self.start(&body);
        }
        self.statements(&inner.body);
        self.trace_loop(0);
        let latch = if inner.rotated {
            self.branch(&inner.test, &header, &exit)
        } else {
            self.jump(&header)
        };
        self.close_phis(phis);
        self.start(&exit);
        self.variables = leaving.unwrap_or(latch).1;
        self.trace_loop(-1);
    }

    /// Starts `block` with a phi for each variable that has a value and that `bodies` change.
    fn open_phis(&mut self, block: &str, bodies: &[&Vec<Stmt>]) -> Vec<OpenPhi> {
        let mut changed = std::collections::BTreeSet::new();
        for body in bodies {
            walk(body, &mut Vec::new(), &mut |statement, _| {
                if let Stmt::Set(var, _) = statement {
                    changed.insert(var.id);
                }
            });
        }
        let from = self.block.clone();
        self.start(block);
        let mut phis = Vec::new();
        for variable in changed {
            if let Some(Value { ty, name }) = self.variables[variable].clone() {
                phis.push(OpenPhi { line: self.lines.len(), variable });
                self.variables[variable] =
                    Some(self.define(&ty, format!("phi {ty} [ {name}, %{from} ]")));
            }
        }
        phis
    }

    fn close_phis(&mut self, phis: Vec<OpenPhi>) {
        for OpenPhi { line, variable } in phis {
            let value = self.variables[variable].as_ref().expect("the phi gave it one");
            self.lines[line] += &format!(", [ {}, %{} ]", value.name, self.block);
        }
    }

    fn access(&mut self, access: &Access) {
        let (bits, p0) = (self.program.pointer_bits, self.dialect.pointer_suffix());
        let instruction = match &access.action {
            Action::Load(datum) | Action::Store(datum) => {
                let mut ty = format!("i{}", datum.size * 8);
                if datum.lanes > 1 {
                    ty = format!("<{} x {ty}>", datum.lanes);
                }
                let pointer = self.pointer(&access.pointer, &ty);
                let (prefix, order) = match datum.order {
                    Order::Plain => ("", ""),
                    Order::Volatile => ("volatile ", ""),
                    Order::Atomic => ("atomic ", " seq_cst"),
                };
                let align = if access.misaligned.get() { 1 } else { datum.size };
                let head = match access.action {
                    Action::Load(_) => format!("{} = load {prefix}{ty}", self.fresh("%v")),
                    _ => format!("store {prefix}{ty} zeroinitializer"),
                };
                format!("{head}, {pointer}{order}, align {align}")
            }
            Action::Fill { length } => {
                let (target, length) = (self.pointer(&access.pointer, "i8"), self.value(length));
                format!("call void @llvm.memset.{p0}.i{bits}({target}, i8 0, {length}, i1 false)")
            }
            Action::Copy { source, length, overlaps } => {
                let name = if overlaps.get() { "memmove" } else { "memcpy" };
                let (target, source) =
                    (self.pointer(&access.pointer, "i8"), self.pointer(source, "i8"));
                let length = self.value(length);
                format!(
                    "call void @llvm.{name}.{p0}.{p0}.i{bits}({target}, {source}, {length}, i1 false)"
                )
            }
            Action::Call => format!("call void @unknown({})", self.pointer(&access.pointer, "i8")),
        };
        self.emit(format!("{instruction}, {TAG}{} !{{}}", access.id));
    }

    fn trace_loop(&mut self, change: i32) {
        if self.dialect.traced {
            self.emit(format!("call void @trace_loop(i32 {change})"));
        }
    }

    fn trace(&mut self, access: &Access) {
        for (pointer, length, writes) in access.ranges() {
            let pointer = self.pointer(pointer, "i8");
            let length = self.value(&length.cast(Int::unsigned(64)));
            let (id, writes) = (access.id, u8::from(writes));
            self.emit(format!(
                "call void @trace_touch(i32 {id}, {pointer}, {length}, i32 {writes})"
            ));
        }
    }
}
