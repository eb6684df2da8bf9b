//! Reads a kernel from text, for tests and for calibration. The syntax is Rust's:
//!
//! ```text
//! fn solve(n: usize, l: [f64], x: [f64]) {
//!     for i in 0..n {
//!         let rest = x[i];
//!         for k in 0..i { rest = fmuladd(-l[i*n + k], x[k], rest); }
//!         if l[i*n + i] > 0.0 { x[i] = rest / l[i*n + i]; }
//!     }
//! }
//! ```
//!
//! A `usize` is a parameter. `[T]` is an array that may overlap others, and `&mut [T]` one that does
//! not. The end of a range may be a `min`, and `(a..b).rev()` counts down. `+=` on integers is a
//! reduction. A number has the type of what it is used with, or a suffix.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use syn::{BinOp, Expr, Lit, Stmt, UnOp};

use super::{
    Access, AccessId, Address, Array, ArrayId, Kernel, Loop, Node, NodeId, Op, Reduction,
    Statement, Type,
};
use crate::math::{Interval, Linear, Var};
use crate::model::{INTRINSICS, LoopId, Number, Operation, Order, Outcomes, ValueId};
use crate::symbolic::atoms::{Atoms, Kind, Traits};

type Parsed<T> = Result<T, String>;

#[derive(Clone)]
enum Meaning {
    Index(Linear),
    Input(ValueId, Type),
    Array(ArrayId, Type),
}

struct Parser<'a> {
    kernel: Kernel,
    atoms: &'a mut Atoms,
    names: FxHashMap<String, Meaning>,
    loops: Vec<LoopId>,
    guard: Option<NodeId>,
}

fn name_of(expression: &Expr) -> Option<String> {
    let Expr::Path(path) = expression else { return None };
    Some(path.path.get_ident()?.to_string())
}

fn bound_name(pattern: &syn::Pat) -> Parsed<String> {
    match pattern {
        syn::Pat::Ident(name) => Ok(name.ident.to_string()),
        _ => Err("expected a name".into()),
    }
}

fn number_named(name: &str) -> Option<Type> {
    Some(Type::Number(match name {
        "f32" => Number::Float,
        "f64" => Number::Double,
        _ => Number::Integer(name.strip_prefix('i')?.parse().ok()?),
    }))
}

fn number(ty: &syn::Type) -> Parsed<Type> {
    let name = if let syn::Type::Path(path) = ty { path.path.get_ident() } else { None };
    name.and_then(|name| number_named(&name.to_string())).ok_or("expected a type of number".into())
}

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Number(Number::Float | Number::Double))
}

impl Kernel {
    pub fn parse(text: &str, atoms: &mut Atoms) -> Parsed<Self> {
        let function: syn::ItemFn = syn::parse_str(text).map_err(|error| error.to_string())?;
        let (kernel, names) = (Kernel::default(), FxHashMap::default());
        let mut parser = Parser { kernel, atoms, names, loops: Vec::new(), guard: None };
        let mut shared = Vec::new();
        for input in &function.sig.inputs {
            let syn::FnArg::Typed(input) = input else { return Err("expected a name".into()) };
            shared.extend(parser.declare(bound_name(&input.pat)?, &input.ty)?);
        }
        parser.block(&function.block)?;
        let mut kernel = parser.kernel;
        let is_written = |id| kernel.accesses.iter().any(|own| own.array == id && own.writes);
        let is_used = |&id: &ArrayId| kernel.accesses.iter().any(|own| own.array == id);
        let pairs = shared.into_iter().filter(is_used).array_combinations().map(|[a, b]| (a, b));
        kernel.overlaps = pairs.filter(|&(a, b)| is_written(a) || is_written(b)).collect();
        kernel.find_steps(atoms, |_, _| 0);
        Ok(kernel)
    }
}

impl Parser<'_> {
    fn value(&mut self, name: &str) -> ValueId {
        let id = ValueId::new(self.kernel.labels.len());
        self.kernel.labels.insert(id, name.into());
        id
    }

    fn atom(&mut self, id: ValueId, range: Interval, traits: Traits) -> Var {
        self.atoms.simple(Kind::Value { id, signed: true, depth: 0 }, range, 0, traits)
    }

    /// Gives an array that may overlap others.
    fn declare(&mut self, name: String, ty: &syn::Type) -> Parsed<Option<ArrayId>> {
        let id = self.value(&name);
        let (ty, is_shared) =
            if let syn::Type::Reference(to) = ty { (&*to.elem, false) } else { (ty, true) };
        let (meaning, array) = if let syn::Type::Slice(slice) = ty {
            let pointer = self.atom(id, Interval::new(0, 1 << 56), Traits::POINTER);
            let array = Array::Strided { pointer, declared_strides: Vec::new() };
            let array = self.kernel.arrays.push(array);
            (Meaning::Array(array, number(&slice.elem)?), Some(array).filter(|_| is_shared))
        } else if let Ok(ty) = number(ty) {
            (Meaning::Input(id, ty), None)
        } else {
            let range = Interval::new(i32::MIN.into(), i32::MAX.into());
            (Meaning::Index(self.atom(id, range, Traits::empty()).into()), None)
        };
        self.names.insert(name, meaning);
        Ok(array)
    }

    fn meaning(&self, expression: &Expr) -> Parsed<Meaning> {
        let name = name_of(expression).ok_or("expected a name")?;
        self.names.get(&name).cloned().ok_or(format!("'{name}' is not declared"))
    }

    fn block(&mut self, block: &syn::Block) -> Parsed<()> {
        let outer = self.names.clone();
        for statement in &block.stmts {
            match statement {
                Stmt::Local(local) => {
                    let first = &local.init.as_ref().ok_or("a variable needs a value")?.expr;
                    let (name, first) = (bound_name(&local.pat)?, self.node(first, None)?);
                    let (value, ty) = (self.value(&name), self.kernel.nodes[first].ty);
                    let scalar = Array::Scalar { value, ty, scope: self.loops.clone() };
                    let array = self.kernel.arrays.push(scalar);
                    self.names.insert(name, Meaning::Array(array, ty));
                    let place = self.access(array, ty);
                    self.assign(place, first, None);
                }
                Stmt::Expr(Expr::ForLoop(own), _) => self.iterate(own)?,
                Stmt::Expr(Expr::If(own), _) if own.else_branch.is_none() => {
                    // The test is made once, whatever the statements under it write.
                    let (test, outer) = (self.node(&own.cond, None)?, self.guard);
                    let (value, ty) = (self.value("test"), Type::BOOL);
                    let scalar = Array::Scalar { value, ty, scope: self.loops.clone() };
                    let array = self.kernel.arrays.push(scalar);
                    let place = self.access(array, ty);
                    self.assign(place, test, None);
                    let test = self.load(self.access(array, ty), ty).1;
                    let no = self.add(Op::Constant(0), ty, &[]);
                    let both = outer.map(|own| self.apply(Operation::Select, ty, &[own, test, no]));
                    self.guard = both.or(Some(test));
                    self.block(&own.then_branch)?;
                    self.guard = outer;
                }
                Stmt::Expr(Expr::Assign(own), _) => {
                    let (place, ty) = self.place(&own.left)?;
                    let value = self.node(&own.right, Some(ty))?;
                    self.assign(place, value, None);
                }
                Stmt::Expr(Expr::Binary(own), _) if matches!(own.op, BinOp::AddAssign(_)) => {
                    let (place, ty) = self.place(&own.left)?;
                    let (read, old) = self.load(place.clone(), ty);
                    let term = self.node(&own.right, Some(ty))?;
                    let operation = if is_float(ty) { Operation::FloatAdd } else { Operation::Add };
                    let sum = self.apply(operation, ty, &[old, term]);
                    let array = place.array;
                    let is_read_again = |&id: &NodeId| {
                        self.kernel
                            .accesses_of(id)
                            .iter()
                            .any(|&own| self.kernel.accesses[own].array == array)
                    };
                    let is_reduction = !is_float(ty)
                        && self.guard.is_none()
                        && !self.kernel.slice([term]).iter().any(is_read_again);
                    self.assign(place, sum, is_reduction.then_some(Reduction { read, operation }));
                }
                _ => return Err("expected 'let', 'for', 'if', '=' or '+='".into()),
            }
        }
        self.names = outer;
        Ok(())
    }

    fn iterate(&mut self, own: &syn::ExprForLoop) -> Parsed<()> {
        let (range, is_reversed) = match &*own.expr {
            Expr::MethodCall(call) if let Expr::Paren(inner) = &*call.receiver => {
                (&*inner.expr, true)
            }
            range => (range, false),
        };
        let Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), .. }) = range else {
            return Err("expected a range".into());
        };
        let ends = match &**end {
            Expr::Call(call) if !is_reversed => call.args.iter().collect(),
            end => vec![end],
        };
        let ends: Vec<_> = ends.into_iter().map(|end| self.index(end)).try_collect()?;
        let (start, id) = (self.index(start)?, LoopId::new(self.kernel.nest.loops.len()));
        let counter = self.atoms.counter(id, self.loops.len() as u32 + 1);
        let bounds = ends.iter().map(|end| &(end - &start) - &counter.into() - 1).collect();
        let first = if is_reversed { -ends[0].clone() + 1 } else { start };
        let head_start = first.only(|var, _| matches!(self.atoms[var].kind, Kind::Counter(_)));
        let variable = &first + &counter.into();
        let variable = Meaning::Index(if is_reversed { -variable } else { variable });
        self.names.insert(bound_name(&own.pat)?, variable);
        let parent = self.loops.last().copied();
        let new = Loop { id, parent, counter, bounds, head_start, has_hints: false };
        self.kernel.nest.loops.push(new);
        self.loops.push(id);
        self.block(&own.body)?;
        self.loops.pop();
        Ok(())
    }

    fn index(&mut self, expression: &Expr) -> Parsed<Linear> {
        let index = match expression {
            Expr::Paren(own) => Some(self.index(&own.expr)?),
            Expr::Lit(syn::ExprLit { lit: Lit::Int(own), .. }) => {
                own.base10_parse::<i128>().ok().map(Linear::from)
            }
            Expr::Binary(own) => {
                let (a, b) = (self.index(&own.left)?, self.index(&own.right)?);
                match (&own.op, b.as_constant()) {
                    (BinOp::Add(_), _) => Some(&a + &b),
                    (BinOp::Sub(_), _) => Some(&a - &b),
                    (BinOp::Mul(_), _) => self.atoms.multiply(&a, &b),
                    (BinOp::Div(_), Some(by @ 1..)) => self.atoms.floor(&a, by),
                    (BinOp::Rem(_), Some(by @ 1..)) => self.atoms.remainder(&a, by),
                    _ => None,
                }
            }
            _ if let Meaning::Index(index) = self.meaning(expression)? => Some(index),
            _ => None,
        };
        index.ok_or("expected an index".into())
    }

    fn access(&self, array: ArrayId, ty: Type) -> Access {
        Access::new(array, ty, self.loops.clone(), (self.kernel.statements.len(), 0))
    }

    fn place(&mut self, expression: &Expr) -> Parsed<(Access, Type)> {
        let name = if let Expr::Index(own) = expression { &own.expr } else { expression };
        let Meaning::Array(array, ty) = self.meaning(name)? else {
            return Err("expected an array or a variable".into());
        };
        let mut access = self.access(array, ty);
        if let Expr::Index(own) = expression {
            let index = self.index(&own.index).or_else(|_| {
                let data = self.node(&own.index, Some(Type::INDEX))?;
                let (id, depth) = (self.value("data"), self.loops.len() as u32);
                let kind = Kind::Value { id, signed: false, depth };
                let range = Interval::new(0, (1 << (8 * self.kernel.nodes[data].ty.bytes())) - 1);
                let atom = self.atoms.simple(kind, range, depth, Traits::DATA);
                let wide = self.apply(Operation::Resize(Order::Unsigned), Type::INDEX, &[data]);
                access.address = Address::Offset(vec![(atom, wide)]);
                Parsed::Ok(atom.into())
            })?;
            access.offset = index.scaled(ty.bytes().into()).ok_or("the index is too large")?;
        }
        Ok((access, ty))
    }

    fn add(&mut self, op: Op, ty: Type, operands: &[NodeId]) -> NodeId {
        self.kernel.nodes.push(Node::new(op, ty, operands))
    }

    fn apply(&mut self, operation: Operation, ty: Type, operands: &[NodeId]) -> NodeId {
        self.add(Op::Apply(operation), ty, operands)
    }

    fn load(&mut self, access: Access, ty: Type) -> (AccessId, NodeId) {
        let access = self.kernel.accesses.push(access);
        let guard = self.guard.filter(|_| !self.kernel.is_scalar(access));
        (access, self.kernel.nodes.push(Node { guard, ..Node::new(Op::Load(access), ty, &[]) }))
    }

    fn assign(&mut self, place: Access, value: NodeId, reduction: Option<Reduction>) {
        let position = (self.kernel.statements.len(), 1);
        let store = Some(self.kernel.accesses.push(Access { writes: true, position, ..place }));
        let statement = Statement::new(self.loops.clone(), position, value);
        self.kernel.add_statement(Statement { guard: self.guard, store, reduction, ..statement });
    }

    fn literal(&mut self, literal: &Lit, wanted: Option<Type>) -> Parsed<NodeId> {
        let (digits, suffix) = match literal {
            Lit::Int(own) => (own.base10_digits(), own.suffix()),
            Lit::Float(own) => (own.base10_digits(), own.suffix()),
            _ => return Err("expected a number".into()),
        };
        let ty = number_named(suffix).or(wanted).ok_or(format!("{digits} needs a suffix"))?;
        let value: f64 = digits.parse().map_err(|_| "expected a number")?;
        let bits = match ty {
            Type::Number(Number::Float) => (value as f32).to_bits().into(),
            Type::Number(Number::Double) => value.to_bits(),
            _ => value as u64,
        };
        Ok(self.add(Op::Constant(bits), ty, &[]))
    }

    /// All have the type of the first that is no bare number.
    fn operands(&mut self, all: &[&Expr], wanted: Option<Type>) -> Parsed<(Vec<NodeId>, Type)> {
        let lead = all.iter().position(|own| !matches!(own, Expr::Lit(_))).unwrap_or(0);
        let first = self.node(all[lead], wanted)?;
        let ty = self.kernel.nodes[first].ty;
        let each = all.iter().enumerate();
        let nodes =
            each.map(|(at, own)| if at == lead { Ok(first) } else { self.node(own, Some(ty)) });
        Ok((nodes.try_collect()?, ty))
    }

    fn node(&mut self, expression: &Expr, wanted: Option<Type>) -> Parsed<NodeId> {
        use Operation::*;
        Ok(match expression {
            Expr::Paren(own) => self.node(&own.expr, wanted)?,
            Expr::Lit(own) => self.literal(&own.lit, wanted)?,
            Expr::Unary(own) if matches!(own.op, UnOp::Neg(_)) => {
                let (operands, ty) = self.operands(&[&own.expr], wanted)?;
                self.apply(Negate, ty, &operands)
            }
            Expr::Cast(own) => {
                let ((operands, from), to) = (self.operands(&[&own.expr], None)?, number(&own.ty)?);
                let operation = match [from, to].map(is_float) {
                    [false, false] => Resize(Order::Signed),
                    [false, true] => ToFloat(Order::Signed),
                    [true, false] => ToInteger(Order::Signed),
                    [true, true] => ResizeFloat,
                };
                self.apply(operation, to, &operands)
            }
            Expr::Binary(own) => {
                let (mut operands, ty) = self.operands(&[&own.left, &own.right], wanted)?;
                let compare = |outcomes| [Compare(outcomes, Order::Signed), FloatCompare(outcomes)];
                let operation = match own.op {
                    BinOp::Add(_) => [Add, FloatAdd],
                    BinOp::Sub(_) => [Sub, FloatSub],
                    BinOp::Mul(_) => [Mul, FloatMul],
                    BinOp::Div(_) => [Div(Order::Signed), FloatDiv],
                    BinOp::Rem(_) if !is_float(ty) => [Rem(Order::Signed); 2],
                    BinOp::BitXor(_) if !is_float(ty) => [Xor; 2],
                    BinOp::Lt(_) => compare(Outcomes::LESS),
                    BinOp::Gt(_) => compare(Outcomes::GREATER),
                    BinOp::Eq(_) => compare(Outcomes::EQUAL),
                    _ => return Err("unknown operator".into()),
                }[usize::from(is_float(ty))];
                if let Some(guard) = self.guard.filter(|_| operation.may_trap()) {
                    let one = self.add(Op::Constant(1), ty, &[]);
                    operands[1] = self.apply(Select, ty, &[guard, operands[1], one]);
                }
                let is_test = matches!(operation, Compare(..) | FloatCompare(_));
                self.apply(operation, if is_test { Type::BOOL } else { ty }, &operands)
            }
            Expr::Call(call) => {
                let (name, all) =
                    (name_of(&call.func).unwrap_or_default(), Vec::from_iter(&call.args));
                let is_select = name == "select" && all.len() == 3;
                let (mut operands, ty) = self.operands(&all[usize::from(is_select)..], wanted)?;
                let operation = match &*name {
                    _ if is_select => {
                        operands.insert(0, self.node(all[0], None)?);
                        Select
                    }
                    "min" => Min(Order::Signed),
                    "max" => Max(Order::Signed),
                    _ if let Some(known) = INTRINSICS.iter().find(|own| **own == name) => {
                        Intrinsic(known)
                    }
                    _ => return Err(format!("unknown function '{name}'")),
                };
                self.apply(operation, ty, &operands)
            }
            _ => match self.meaning(expression) {
                Ok(Meaning::Index(index)) => self.add(Op::Index(index), Type::INDEX, &[]),
                Ok(Meaning::Input(id, ty)) => self.add(Op::Input(id), ty, &[]),
                _ => {
                    let (place, ty) = self.place(expression)?;
                    self.load(place, ty).1
                }
            },
        })
    }
}
