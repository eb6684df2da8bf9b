//! Statements, with their conditions and subscripts.

use std::mem::take;

use super::{Generator, pick};
use crate::directives::kernel::{
    Action, Affine, Comparison, Condition, Node, Place, Statement, Storage, Subscript, Update,
    Value, Variable,
};

impl Generator {
    pub(super) fn assignment(&mut self) -> Node {
        use Update::*;
        let (target, update) = if self.one_in(14) {
            (Place::Returned, pick(&mut self.rng, &[Add, Add, Blend, Blend, Set]))
        } else {
            let array = pick(&mut self.rng, &[0, 0, 0, 1]);
            (self.element(array), pick(&mut self.rng, &[Set, Set, Add, Blend]))
        };
        let mut value = self.value();
        if self.turns_irregular(6) {
            let divisor = if self.rng.bool() {
                Subscript::Affine(Affine::of(Variable::M))
            } else {
                Subscript::Loaded(self.any_counter())
            };
            value.divisor = Some(divisor.clone());
            let guard = Some(Condition::NonZero(divisor));
            return self.statement(guard, Action::Assign(target, update, value));
        }
        self.guarded(Action::Assign(target, update, value))
    }

    pub(super) fn temporary(&mut self) -> Node {
        let value = self.value();
        let (scalar, declaration) = self.declaration(value);
        self.unread.push(scalar);
        declaration
    }

    pub(super) fn declaration(&mut self, value: Value) -> (Place, Node) {
        let scalar = Place::Private { id: self.next_id, depth: self.scope.len() };
        (scalar.clone(), self.statement(None, Action::Assign(scalar, Update::Declare, value)))
    }

    /// Now and then, a `break` or a `continue`.
    pub(super) fn jump(&mut self) -> Option<Node> {
        // In a `while`, `continue` would skip the step.
        let may_continue = self.scope.last().is_some_and(|header| !header.is_while);
        let action = if self.turns_irregular(6) {
            Action::Break
        } else if may_continue && self.one_in(14) {
            Action::Continue
        } else {
            return None;
        };
        let guard = Some(self.condition());
        Some(self.statement(guard, action))
    }

    pub(super) fn guarded(&mut self, action: Action) -> Node {
        let guard = self.one_in(9).then(|| self.condition());
        self.statement(guard, action)
    }

    fn statement(&mut self, guard: Option<Condition>, action: Action) -> Node {
        self.next_id += 1;
        Node::Statement(Statement { id: self.next_id, guard, action })
    }

    pub(super) fn value(&mut self) -> Value {
        let mut operands = take(&mut self.unread);
        for _ in operands.len()..pick(&mut self.rng, &[0, 1, 1, 1, 1, 2, 2, 2]) {
            let array = pick(&mut self.rng, &[0, 0, 1, 1, 2, 2]);
            operands.push(if self.one_in(50) { Place::Returned } else { self.element(array) });
        }
        let counter = self.rng.bool().then(|| self.rng.usize(..self.scope.len()));
        Value { operands, is_product: self.one_in(4), counter, divisor: None }
    }

    fn condition(&mut self) -> Condition {
        if self.rng.bool() {
            return self.comparison();
        }
        let array = self.rng.usize(..3);
        Condition::Data(self.element(array))
    }

    pub(super) fn comparison(&mut self) -> Condition {
        use Comparison::*;
        let level = self.rng.usize(..self.scope.len());
        let right = match self.rng.u8(..4) {
            0 | 1 if level > 0 => Affine::of(Variable::Counter(self.rng.usize(..level))),
            2 => return Condition::Compare(self.sum_with(level), Less, Affine::of(Variable::N)),
            _ => Affine::constant(self.rng.i64(3..=5)),
        };
        let comparison = pick(&mut self.rng, &[Less, AtLeast, Equal, NotEqual]);
        Condition::Compare(Affine::of(Variable::Counter(level)), comparison, right)
    }

    fn element(&mut self, array: usize) -> Place {
        let rank = if self.arrays[array] == Storage::Vector { 1 } else { 2 };
        let usual = self.usual_counters[array].iter().filter(|&&level| level < self.scope.len());
        let usual = Vec::from_iter(usual.copied());
        let subscripts = (0..rank).map(|dimension| self.subscript(usual.get(dimension).copied()));
        Place::Element(array, subscripts.collect())
    }

    fn subscript(&mut self, usual_level: Option<usize>) -> Subscript {
        let affine = match usual_level {
            Some(level) => self.following(level),
            None => Affine::constant(self.rng.i64(0..=1)),
        };
        if affine.terms.is_empty() || !self.turns_irregular(3) {
            return Subscript::Affine(affine);
        }
        match self.rng.u8(..3) {
            0 => Subscript::Remainder(affine, self.rng.i64(2..=5)),
            1 => Subscript::Quotient(affine, self.rng.i64(2..=3)),
            _ => Subscript::Loaded(affine),
        }
    }

    fn following(&mut self, level: usize) -> Affine {
        let counter = Variable::Counter(level);
        match self.rng.u8(..32) {
            0..4 => Affine::of(counter).plus(pick(&mut self.rng, &[1, 1, 2])),
            4..9 => Affine::of(counter).plus(-self.scope[level].least().min(self.rng.i64(1..=2))),
            9 => self.any_counter(),
            10 => self.sum_with(level),
            11 => Affine::constant(self.rng.i64(0..=1)).plus_term(2, counter),
            12 => self.scope[level].greatest().plus_term(-1, counter),
            _ => Affine::of(counter),
        }
    }

    fn any_counter(&mut self) -> Affine {
        Affine::of(Variable::Counter(self.rng.usize(..self.scope.len())))
    }

    fn sum_with(&mut self, level: usize) -> Affine {
        self.any_counter().plus_term(1, Variable::Counter(level))
    }

    /// Whether to write something that is not affine here.
    fn turns_irregular(&mut self, chances: u8) -> bool {
        let turns = self.may_be_irregular && self.one_in(chances);
        self.is_affine &= !turns;
        turns
    }
}
