//! Products, triangular solves and factorisations, in the loop orders and layouts of textbooks.
//! Only these have the reuse that register blocks and panels are for, with dependences across them.

use super::{Generator, pick};
use crate::differential::kernel::{
    Action, Affine, Header, Loop, Node, Parameter, Place, Storage, Subscript, Test, Update, Value,
    Variable,
};

/// The counter at a level, and the size of the dimension that it runs through.
#[derive(Clone, Copy)]
struct Index {
    level: usize,
    size: Parameter,
}

/// Which part of its dimension a counter runs through.
#[derive(Clone, Copy)]
enum Span {
    All,
    /// This and the next two count down.
    Backwards,
    BackwardsBefore(Index),
    BackwardsAfter(Index),
    Before(Index),
    Through(Index),
    From(Index),
    After(Index),
}

impl Index {
    fn counter(self) -> Affine {
        Affine::of(Variable::Counter(self.level))
    }
}

/// From the level and the size of each.
fn indices(levels: [usize; 3], sizes: [usize; 3]) -> [Index; 3] {
    [0, 1, 2].map(|at| Index { level: levels[at], size: Parameter::Size(sizes[at]) })
}

impl Generator {
    pub(super) fn textbook(&mut self) -> Node {
        self.is_transposed = [4, 2, 2].map(|chances| self.one_in(chances));
        match self.rng.u8(..12) {
            0..6 => self.product(),
            6 | 7 => self.substitution(),
            8 => self.substitution_by_columns(),
            9 => self.elimination(),
            _ => self.factorisation_by_rows(),
        }
    }

    fn product(&mut self) -> Node {
        let mut levels = [0, 1, 2];
        if self.rng.bool() {
            self.rng.shuffle(&mut levels);
        }
        let is_gram = self.one_in(4);
        let [i, j, k] = indices(levels, if is_gram { [0, 0, 2] } else { [0, 1, 2] });
        let left = self.read_at(1, i, k);
        let left = if self.one_in(4) { self.literal() * left } else { left };
        let term = left * if is_gram { self.read_at(1, j, k) } else { self.read_at(2, k, j) };
        let mut order = [i, j, k];
        order.sort_by_key(|index| index.level);
        let [outer, middle, inner] = order;
        let [middle_span, inner_span] = [outer, middle].map(|around| match self.rng.u8(..12) {
            0 => Span::Through(around),
            1 => Span::From(around),
            _ => Span::All,
        });
        let target = self.at(0, i, j);
        let mut body = self.updates(&target, inner.level == k.level, inner, inner_span, term);
        if inner.level == k.level && self.one_in(4) {
            let start = Value::Read(target.clone()) * self.literal();
            body.insert(0, self.assign(target, Update::Set, start));
        }
        self.over(outer, Span::All, vec![self.over(middle, middle_span, body)])
    }

    fn substitution(&mut self) -> Node {
        let levels = pick(&mut self.rng, &[[0, 1, 2], [1, 0, 2]]);
        let [i, j, k] = indices(levels, [0, 1, 0]);
        let (rows, solved) = pick(
            &mut self.rng,
            &[(Span::All, Span::Before(i)), (Span::Backwards, Span::BackwardsAfter(i))],
        );
        let (target, term) = (self.at(0, i, j), self.read_at(1, i, k) * self.read_at(0, k, j));
        let mut body = self.updates(&target, true, k, solved, term);
        body.extend((!self.one_in(4)).then(|| self.divide(target, 1, i)));
        if i.level == 0 {
            self.over(i, rows, vec![self.over(j, Span::All, body)])
        } else {
            self.over(j, Span::All, vec![self.over(i, rows, body)])
        }
    }

    fn substitution_by_columns(&mut self) -> Node {
        let [k, i, j] = indices([0, 1, 2], [0, 0, 1]);
        let (pivots, rest) = pick(
            &mut self.rng,
            &[(Span::All, Span::After(k)), (Span::Backwards, Span::BackwardsBefore(k))],
        );
        let column = Index { level: 1, ..j };
        let solved = self.at(0, k, column);
        let division = self.divide(solved, 1, k);
        let (target, term) = (self.at(0, i, j), self.read_at(1, i, k) * self.read_at(0, k, j));
        let updates = self.updates(&target, false, j, Span::All, term);
        let body = vec![self.over(column, Span::All, vec![division]), self.over(i, rest, updates)];
        self.over(k, pivots, body)
    }

    fn elimination(&mut self) -> Node {
        let [k, i, j] = indices([0, 1, 2], [0; 3]);
        let multiplier = self.at(0, i, k);
        let mut body = vec![self.divide(multiplier, 0, k)];
        let (target, term) = (self.at(0, i, j), self.read_at(0, i, k) * self.read_at(0, k, j));
        body.extend(self.updates(&target, false, j, Span::After(k), term));
        self.over(k, Span::All, vec![self.over(i, Span::After(k), body)])
    }

    /// LU, or Cholesky without its square root.
    fn factorisation_by_rows(&mut self) -> Node {
        let ([i, j, k], is_symmetric) = (indices([0, 1, 2], [0; 3]), self.rng.bool());
        let reduce = |this: &mut Self, j: Index, k: Index, end: Index| {
            let right = if is_symmetric { this.read_at(0, j, k) } else { this.read_at(0, k, j) };
            let (target, term) = (this.at(0, i, j), this.read_at(0, i, k) * right);
            this.updates(&target, true, k, Span::Before(end), term)
        };
        let (mut lower, target) = (reduce(self, j, k, j), self.at(0, i, j));
        lower.push(self.divide(target, 0, j));
        let mut body = vec![self.over(j, Span::Before(i), lower)];
        if is_symmetric {
            body.extend(reduce(self, i, Index { level: 1, ..k }, i));
        } else {
            let upper = reduce(self, j, k, i);
            body.push(self.over(j, Span::From(i), upper));
        }
        self.over(i, Span::All, body)
    }

    /// A loop that takes terms from the target. If that stays the same, it may be kept in a scalar.
    fn updates(
        &mut self,
        target: &Place,
        is_same: bool,
        index: Index,
        span: Span,
        term: Value,
    ) -> Vec<Node> {
        let update = pick(&mut self.rng, &[Update::Subtract, Update::Subtract, Update::Add]);
        if !is_same || !self.one_in(3) {
            let statement = self.assign(target.clone(), update, term);
            return vec![self.over(index, span, vec![statement])];
        }
        let sum = Place::Private { id: self.next_id, depth: index.level };
        let declaration = self.assign(sum.clone(), Update::Declare, Value::Read(target.clone()));
        let statement = self.assign(sum.clone(), update, term);
        let store = self.assign(target.clone(), Update::Set, Value::Read(sum));
        vec![declaration, self.over(index, span, vec![statement]), store]
    }

    /// By an element of a diagonal. Integers are multiplied, as that may be zero.
    fn divide(&mut self, target: Place, array: usize, index: Index) -> Node {
        let pivot = self.read_at(array, index, index);
        if self.kernel.element.is_floating() {
            self.assign(target.clone(), Update::Set, Value::Read(target) / pivot)
        } else {
            self.assign(target, Update::Multiply, pivot)
        }
    }

    fn assign(&mut self, target: Place, update: Update, value: Value) -> Node {
        self.statement(None, Action::Assign(target, update, value))
    }

    fn over(&self, index: Index, span: Span, body: Vec<Node>) -> Node {
        let (zero, size) = (Affine::constant(0), Affine::parameter(index.size));
        let (start, limit) = match span {
            Span::All => (zero, size),
            Span::Backwards => (size, zero),
            Span::BackwardsBefore(other) => (other.counter(), zero),
            Span::BackwardsAfter(other) => (size, other.counter().plus(1)),
            Span::Before(other) => (zero, other.counter()),
            Span::Through(other) => (zero, other.counter().plus(1)),
            Span::From(other) => (other.counter(), size),
            Span::After(other) => (other.counter().plus(1), size),
        };
        let (step, test) = match span {
            Span::Backwards | Span::BackwardsBefore(_) | Span::BackwardsAfter(_) => {
                (-1, Test::PostDecrement)
            }
            _ => (1, Test::Strict),
        };
        let counter_type = self.kernel.size_type;
        let header = Header { counter_type, start, limit, step, test, is_while: false };
        Node::Loop(Loop { stack: Vec::new(), guard: None, header, body })
    }

    /// Also gives a packed array rows as long as its columns run.
    fn at(&mut self, array: usize, row: Index, column: Index) -> Place {
        let indices = if self.is_transposed[array] { [column, row] } else { [row, column] };
        if let Storage::Packed(size) = &mut self.kernel.arrays[array] {
            *size = indices[1].size;
        }
        Place::Element(array, indices.map(|index| Subscript::Affine(index.counter())).into())
    }

    fn read_at(&mut self, array: usize, row: Index, column: Index) -> Value {
        Value::Read(self.at(array, row, column))
    }
}
