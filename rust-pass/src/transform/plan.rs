//! The new code for a region, as plain data. The host writes it out and decides nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{BlockId, LoopId, Order, ValueId};

/// A 64-bit integer that the new code keeps. Defining it again hides the earlier value.
pub type Name = usize;

#[derive(Debug)]
pub struct Plan {
    /// The edge by which control enters the region, and the one by which it leaves.
    pub entry: (BlockId, BlockId),
    pub exit: (BlockId, BlockId),
    pub blocks: Vec<BlockId>,
    /// Decides between the new code and the original. Any overflow in it picks the original.
    pub prologue: Vec<Preparation>,
    pub cells: Vec<Cells>,
    pub body: Vec<Step>,
    /// What each statement does for one set of counters.
    pub recipes: Vec<Vec<Piece>>,
    /// The values that later code uses, and the cells that end up with them.
    pub results: Vec<(ValueId, usize)>,
    pub scopes: Scopes,
    pub rounding: Rounding,
    /// The loads and stores whose addresses LLVM must not see through, and the integers whose values.
    pub wrapping: FxHashSet<ValueId>,
    /// There `malloc` may be missing from the link, and the original then runs.
    pub is_elf: bool,
}

impl Plan {
    /// The start of the prologue, which sends small inputs to the original.
    pub fn size_tests(&self) -> &[Preparation] {
        let last = self.prologue.iter().rposition(|step| matches!(step, Preparation::Decide));
        &self.prologue[..last.unwrap_or(0)]
    }
}

#[derive(Debug)]
pub struct Scopes {
    /// The class of each load and store.
    pub classes: FxHashMap<ValueId, usize>,
    /// That of each set of cells that needs one.
    pub of_cells: FxHashMap<usize, usize>,
    /// For each class, those with which it shares no byte that is written.
    pub apart: Vec<Vec<usize>>,
}

#[derive(Debug, Default)]
pub struct Rounding {
    pub sums: FxHashMap<ValueId, Contraction>,
    /// Those to write as `fma`: the target has one, but its vectoriser may part what only allows one.
    pub with_fma: FxHashSet<ValueId>,
    /// If the user's function fuses one of these, the original runs.
    pub probes: Vec<Probe>,
}

/// A multiply-add that new code takes not to be fused, though only the back end can tell.
#[derive(Clone, Copy, Debug)]
pub enum Probe {
    /// `fmuladd`. A link may inline the user's function into one that has FMA.
    MultiplyAdd,
    /// A product and a sum with no flags. `-ffp-contract=fast` fuses those too.
    Separate,
}

/// How to write a floating-point sum.
#[derive(Clone, Copy, Debug)]
pub enum Contraction {
    /// With the product that is this operand.
    Fused { product: usize },
    /// With no product.
    Apart,
    /// It is a multiply-add already.
    AsWritten,
}

#[derive(Debug)]
pub enum Preparation {
    Define(Name, Expression),
    /// Works out once an instruction of the region whose value never changes.
    Hoist(ValueId),
    Require(Test),
    /// Goes no further if a test so far has failed.
    Decide,
}

/// Room for the instances of a scalar that are live at once.
#[derive(Debug)]
pub struct Cells {
    /// A value of their type.
    pub like: ValueId,
    pub count: Count,
}

#[derive(Debug)]
pub enum Count {
    OnStack(u32),
    /// In a slot of the program's scratch memory, this many bytes from its start. If all slots are
    /// taken, the original runs.
    InSlot {
        offset: u32,
    },
    /// If there is no memory, the original runs.
    OnHeap(Name),
}

#[derive(Clone, Debug)]
pub enum Expression {
    Constant(i64),
    Name(Name),
    /// An integer or a pointer from outside the region, or a hoisted one.
    Input(ValueId, Order),
    /// The iteration number of a loop around the region.
    Iteration(LoopId),
    Sum(Vec<Self>),
    Product(Vec<Self>),
    /// By a positive number.
    Floor(Box<Self>, i64),
    Least(Vec<Self>),
    Greatest(Vec<Self>),
    Select(Box<(Test, Self, Self)>),
}

#[derive(Clone, Debug)]
pub enum Test {
    AtMost(Expression, Expression),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// No arithmetic in a step overflows.
#[derive(Debug)]
pub enum Step {
    Define(Name, Expression),
    Loop(Box<Loop>),
    If(Test, Vec<Self>, Vec<Self>),
    Run(usize),
}

#[derive(Debug)]
pub struct Loop {
    pub counter: Name,
    pub first: Expression,
    pub last: Expression,
    pub body: Vec<Step>,
    /// The loop of the source that it stands for.
    pub source: LoopId,
    /// The user's hints on the source loop still suit it.
    pub inherits_hints: bool,
    pub is_parallel: bool,
    pub effort: Effort,
}

/// How much more code LLVM should make of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// It runs too few times to be worth unrolling or vectorising.
    Nothing,
    /// It is a remainder: one vector at a time will do.
    Vectorise,
    /// Jamming has unrolled it enough.
    Interleave,
    Usual,
}

/// A block of a recipe. The first is its entry, and a missing successor is its end.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    pub actions: Vec<Action>,
    /// The block whose branch picks the successor, if there are several.
    pub branch: Option<BlockId>,
    pub successors: Vec<Option<usize>>,
}

/// Arithmetic in an action wraps.
#[derive(Clone, Debug)]
pub enum Action {
    Copy(Copy),
    /// A phi, with its value from each piece.
    Merge(ValueId, Vec<(usize, ValueId)>),
    Compute(ValueId, Closed),
    Read {
        value: ValueId,
        cells: usize,
    },
    Write {
        value: ValueId,
        cells: usize,
    },
}

/// The instruction again, on the new values of its operands.
#[derive(Clone, Debug)]
pub struct Copy {
    pub value: ValueId,
    /// In place of a load's or a store's own.
    pub address: Option<Closed>,
    /// It is part of a reordered reduction, so its promises of no overflow are void.
    pub is_reordered: bool,
}

/// A value in terms of the counters.
#[derive(Clone, Debug)]
pub struct Closed {
    /// The pointer to which the number is added, in bytes.
    pub base: Option<ValueId>,
    pub number: Expression,
    /// The sum stays in that pointer's object.
    pub in_bounds: bool,
}

/// The name that holds the index into some cells. Each is defined before a statement that uses them runs.
pub fn index_of(cells: usize) -> Name {
    usize::MAX - cells
}

/// A slot of scratch memory starts on a line of the cache, and so does each set of cells in it.
pub const LINE_BYTES: u32 = 64;
pub const SLOT_BYTES: u32 = 32 << 10;

/// The attribute of a function that holds a nest's new loops.
pub const NEST_FUNCTION: &str = "xTool.nest";

/// The property of a loop that has had its turn, which the planner then leaves alone.
pub const DONE: &str = "xTool.done";

/// That of a new loop, and of the original beside it.
pub const TRANSFORMED: &str = "xTool.transformed";
/// That of a loop whose verdict has been given.
pub const JUDGED: &str = "xTool.judged";

/// Whether a new loop takes a property of its source loop.
pub fn is_inherited(key: &str, inherits_hints: bool) -> bool {
    match key {
        "xTool.directive" | "llvm.loop.parallel_accesses" => false,
        DONE | TRANSFORMED | JUDGED | "llvm.loop.mustprogress" | "xTool.clause" => true,
        _ => inherits_hints,
    }
}
