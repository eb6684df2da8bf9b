//! A nest as plain data: loops, arrays, statements, and what must hold at its entry.
//!
//! ```text
//! for i in 0..n {
//!     let s = 0.0;
//!     for k in 0..n { s = fmuladd(a[i*n + k], x[k], s); }
//!     y[i] = s;
//! }
//! ```
//!
//! This has three statements and four arrays, of which `s` is a scalar with an instance for each `i`.
//! Bounds and offsets are linear in [atoms](crate::symbolic::atoms), which are kept outside the
//! kernel as an arena. An atom that does not change in the nest is a *parameter*.

mod nest;
#[cfg(any(test, feature = "fixtures"))]
mod parse;
mod steps;
mod text;

use index_vec::{IndexVec, define_index_type};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::nest::{Loop, Nest, add_upper_bound};
pub use self::text::Names;
use crate::domain::ranges::Ranges;
use crate::math::{Formula, Linear, Var};
use crate::model::{self, LoopId, Number, Operation, ValueId};

define_index_type! { pub struct ArrayId = u32; }
define_index_type! { pub struct AccessId = u32; }
define_index_type! { pub struct NodeId = u32; }
define_index_type! { pub struct StatementId = u32; }

#[derive(Clone, Default)]
pub struct Kernel {
    pub nest: Nest,
    /// The values that the nest computes afresh though they never change. Operands come first.
    pub hoisted: Vec<Hoisted>,
    /// What must hold of the parameters for the bounds and the offsets to be right.
    pub assumptions: Vec<Formula>,
    /// Expressions in the parameters that must fit in 64 bits.
    pub must_fit: Vec<Linear>,
    /// The multiply-adds that the back end is taken not to fuse.
    pub probes: Vec<Probe>,
    pub arrays: IndexVec<ArrayId, Array>,
    /// The pairs of arrays that may share a byte that is written, the smaller number first.
    pub overlaps: Vec<(ArrayId, ArrayId)>,
    pub accesses: IndexVec<AccessId, Access>,
    /// Reads that are taken to give one value throughout, each with a write that must not meet it.
    pub steady: Vec<(AccessId, AccessId)>,
    /// One graph for all statements. Operands and guards come before their users.
    pub nodes: IndexVec<NodeId, Node>,
    /// In the source's order.
    pub statements: IndexVec<StatementId, Statement>,
    /// The values that later code uses, and the scalars that end up with them.
    pub results: Vec<(ValueId, ArrayId)>,
    /// Parameters that are the steps of arrays, each with the value that makes its array contiguous.
    pub steps: Vec<(Var, i128)>,
    /// How the source spells some of the values.
    pub labels: FxHashMap<ValueId, String>,
}

#[derive(Clone)]
pub struct Hoisted {
    pub value: ValueId,
    /// Those that are hoisted too.
    pub operands: Vec<ValueId>,
    /// The original computes it too where this holds, so it is then safe.
    pub condition: Formula,
}

/// A multiply-add that only the back end can tell the rounding of. If it is fused, the original runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    /// `fmuladd`. A link may inline the user's function into one that has FMA.
    MultiplyAdd,
    /// A product and a sum with no flags. `-ffp-contract=fast` fuses those too.
    Separate,
}

#[derive(Clone)]
pub enum Array {
    /// Memory behind a pointer that does not change in the nest.
    Strided {
        pointer: Var,
        /// The lengths of rows that its type gives, in bytes.
        declared_strides: Vec<i128>,
    },
    /// Memory whose addresses we cannot compare.
    Indirect,
    /// A variable, with an instance for each iteration of the loops in its scope.
    Scalar { value: ValueId, ty: Type, scope: Vec<LoopId> },
}

/// A place in one iteration: the rank of a block, and a step within it.
pub type Position = (usize, usize);

#[derive(Clone)]
pub struct Access {
    pub array: ArrayId,
    pub writes: bool,
    /// From the start of a strided array, in bytes.
    pub offset: Linear,
    pub size: Linear,
    pub alignment: u32,
    pub address: Address,
    /// The parameters in its offset can be worked out at the nest's entry.
    pub is_checkable: bool,
    /// The loops around it in the source. A statement further in repeats a read in each iteration.
    pub loops: Vec<LoopId>,
    pub position: Position,
    /// What else holds whenever it runs.
    pub facts: Vec<Formula>,
    pub ranges: Ranges,
    pub source: Option<model::AccessId>,
    /// The value that it gives or is made by.
    pub value: Option<ValueId>,
}

/// How new code finds the bytes of an access.
#[derive(Clone)]
pub enum Address {
    /// By its offset, in which these atoms are data that the nest computes.
    Offset(Vec<(Var, NodeId)>),
    /// As the source does.
    Computed(NodeId),
    /// It is part of a call.
    Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Number(Number),
    /// A pointer to bytes.
    Address,
    /// That of a value of the host. No vector can hold it.
    Other {
        like: ValueId,
        bytes: u32,
    },
}

impl Type {
    pub const BOOL: Self = Self::Number(Number::Integer(1));
    pub const INDEX: Self = Self::Number(Number::Integer(64));

    /// As an element of an array.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Number(Number::Integer(bits)) => u32::from(bits).div_ceil(8).next_power_of_two(),
            Self::Number(Number::Float) => 4,
            Self::Number(Number::Double) | Self::Address => 8,
            Self::Other { bytes, .. } => bytes,
        }
    }

    /// Whether a vector of it is laid out as an array is.
    pub fn is_dense(self) -> bool {
        match self {
            Self::Number(Number::Integer(bits)) => u32::from(bits) == 8 * self.bytes(),
            _ => matches!(self, Self::Number(_)),
        }
    }
}

#[derive(Clone)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub operands: SmallVec<[NodeId; 3]>,
    /// A load or a call runs only where this is true. Elsewhere nothing depends on its value.
    pub guard: Option<NodeId>,
    pub origin: Option<Origin>,
}

/// The instruction from which new code takes a source location and flags such as `nsw`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Origin {
    pub value: ValueId,
    pub flags: Flags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flags {
    All,
    /// It is part of a reduction whose order may change, so its promises of no overflow are void.
    WithoutPromises,
    None,
}

#[derive(Clone)]
pub enum Op {
    /// A value from outside the nest, or a hoisted one.
    Input(ValueId),
    /// These bits.
    Constant(u64),
    /// The floating-point number 1, which LLVM must not know to be that.
    HiddenOne,
    /// An integer in the counters, modulo the size of its type.
    Index(Linear),
    /// An integer that is added to an input, in bytes.
    Pointer(ValueId),
    Load(AccessId),
    Apply(Operation),
    /// The origin's own instruction, with the operands in place of these values.
    Foreign {
        replaces: Vec<ValueId>,
        accesses: Vec<AccessId>,
        may_trap: bool,
    },
}

#[derive(Clone)]
pub struct Statement {
    pub loops: Vec<LoopId>,
    pub position: Position,
    pub guard: Option<NodeId>,
    /// What it stores, or a call that it makes.
    pub value: NodeId,
    pub store: Option<AccessId>,
    pub reduction: Option<Reduction>,
    /// All that it takes to run it, in order.
    pub nodes: Vec<NodeId>,
    pub accesses: Vec<AccessId>,
}

/// A statement only folds values into the place that it writes, and any order gives the same result.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub read: AccessId,
    pub operation: Operation,
}

impl Kernel {
    /// The nodes that it takes to find the address of an access.
    pub fn address_nodes(&self, access: AccessId) -> SmallVec<[NodeId; 2]> {
        match &self.accesses[access].address {
            Address::Offset(data) => data.iter().map(|own| own.1).collect(),
            &Address::Computed(node) => [node].into_iter().collect(),
            Address::Hidden => SmallVec::new(),
        }
    }

    /// The operands of a node, its guard, and what its address is made from.
    pub fn inputs_of(&self, id: NodeId) -> SmallVec<[NodeId; 4]> {
        let node = &self.nodes[id];
        let mut inputs: SmallVec<_> = node.operands.iter().copied().chain(node.guard).collect();
        if let Op::Load(access) = node.op {
            inputs.extend(self.address_nodes(access));
        }
        inputs
    }

    pub fn accesses_of(&self, id: NodeId) -> &[AccessId] {
        match &self.nodes[id].op {
            Op::Load(access) => std::slice::from_ref(access),
            Op::Foreign { accesses, .. } => accesses,
            _ => &[],
        }
    }

    /// Some nodes and all that they are computed from, in order.
    pub fn slice(&self, roots: impl IntoIterator<Item = NodeId>) -> Vec<NodeId> {
        let (mut pending, mut found) = (Vec::from_iter(roots), FxHashSet::default());
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self.inputs_of(id));
            }
        }
        found.into_iter().sorted().collect()
    }

    /// Adds a statement, and lists its nodes and its accesses.
    pub fn add_statement(&mut self, mut statement: Statement) {
        let address = statement.store.into_iter().flat_map(|store| self.address_nodes(store));
        statement.nodes = self.slice(address.chain(statement.guard).chain([statement.value]));
        let reads = statement.nodes.iter().flat_map(|&id| self.accesses_of(id)).copied();
        statement.accesses = reads.chain(statement.store).collect();
        self.statements.push(statement);
    }

    /// The tests of which a guard says that all hold, in the order in which they may be made.
    pub fn conjuncts(&self, guard: NodeId) -> Vec<NodeId> {
        match (&self.nodes[guard].op, &self.nodes[guard].operands[..]) {
            (Op::Apply(Operation::Select), &[first, second, no])
                if matches!(self.nodes[no].op, Op::Constant(0)) =>
            {
                [self.conjuncts(first), self.conjuncts(second)].concat()
            }
            _ => vec![guard],
        }
    }

    /// The size of the widest value that a statement loads or stores.
    pub fn widest_bytes(&self, id: StatementId) -> u32 {
        let statement = &self.statements[id];
        let loads =
            statement.nodes.iter().filter(|&&own| matches!(self.nodes[own].op, Op::Load(_)));
        loads
            .chain([&statement.value])
            .map(|&own| self.nodes[own].ty.bytes())
            .max()
            .unwrap_or(1)
            .max(1)
    }

    /// The loops around the first of the statements that have the most.
    pub fn deepest_loops(&self) -> &[LoopId] {
        self.statements
            .iter()
            .rev()
            .map(|own| &own.loops[..])
            .max_by_key(|own| own.len())
            .unwrap_or(&[])
    }

    pub fn is_scalar(&self, access: AccessId) -> bool {
        matches!(self.arrays[self.accesses[access].array], Array::Scalar { .. })
    }
}

impl Node {
    pub fn new(op: Op, ty: Type, operands: &[NodeId]) -> Self {
        Self { op, ty, operands: operands.into(), guard: None, origin: None }
    }
}

impl Statement {
    /// Whether it is a reduction, and these accesses are to what it folds into.
    pub fn folds(&self, accesses: [AccessId; 2]) -> bool {
        let is_own =
            |own: Reduction| accesses.iter().all(|&id| id == own.read || Some(id) == self.store);
        self.reduction.is_some_and(is_own)
    }

    pub fn new(loops: Vec<LoopId>, position: Position, value: NodeId) -> Self {
        let (nodes, accesses) = (Vec::new(), Vec::new());
        Self { loops, position, guard: None, value, store: None, reduction: None, nodes, accesses }
    }
}

impl Access {
    /// A read of the start of an array.
    pub fn new(array: ArrayId, ty: Type, loops: Vec<LoopId>, position: Position) -> Self {
        Self {
            array,
            writes: false,
            offset: Linear::default(),
            size: i128::from(ty.bytes()).into(),
            alignment: 1 << ty.bytes().trailing_zeros().min(3),
            address: Address::Offset(Vec::new()),
            is_checkable: true,
            loops,
            position,
            facts: Vec::new(),
            ranges: Ranges::default(),
            source: None,
            value: None,
        }
    }
}
