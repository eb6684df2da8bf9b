//! Symbolic sizes: flattened and variable-length arrays, and the guards on parameters.

use super::loops::Header;
use super::{Builder, Family};
use crate::nests::program::*;

struct Grid {
    /// The bound of each dimension's loop.
    bounds: Vec<Var>,
    /// The extent of each dimension but the first: its bound, or a leading dimension of its own.
    extents: Vec<Var>,
    /// The loops keep this far from the edges, as a stencil's do.
    margin: i128,
}

impl Builder<'_> {
    pub(super) fn sized_nest(&mut self) -> Vec<Stmt> {
        let ty = self.counter_type;
        let dimensions = self.pick(&[2, 2, 3]);
        let square = self.chance(35);
        let mut bounds = vec![self.parameter(ty)];
        while bounds.len() < dimensions {
            bounds.push(if square { bounds[0] } else { self.parameter(ty) });
        }
        let mut extents = bounds[1..].to_vec();
        let mut conditions = Vec::new();
        if dimensions == 2 && self.chance(15) {
            extents[0] = self.parameter(ty);
            // Without this guard, rows may overlap, coincide or run backwards.
            if self.chance(70) {
                conditions.push(Expr::Var(extents[0]).compare(Relation::Ge, Expr::Var(bounds[1])));
            }
        }
        if self.family == Family::Vla {
            let positive = |extent: &Var| Expr::Var(*extent).compare_to(Relation::Gt, 0);
            conditions.extend(extents.iter().map(positive));
        }
        let grid = Grid { bounds, extents, margin: self.pick(&[0, 1, 1]) };
        let mut order: Vec<_> = (0..dimensions).collect();
        if self.chance(30) {
            order.rotate_left(1);
        }
        // A loop that no subscript follows, such as time or the `k` of a matrix product.
        if dimensions == 2 && self.program.parameters.len() < 3 && self.chance(25) {
            let position = self.pick(&[0, 1, 2]);
            order.insert(position, dimensions);
        }
        let mut body = self.grid_loops(&grid, &order, &mut Vec::new());
        if self.chance(12) {
            body.extend(self.grid_loops(&grid, &order, &mut Vec::new()));
        }
        conditions.into_iter().fold(body, |body, test| vec![Stmt::If(test, body, Vec::new())])
    }

    /// `order` has the dimension of each loop to come, and `open` that of each open loop.
    fn grid_loops(
        &mut self,
        grid: &Grid,
        order: &[usize],
        open: &mut Vec<(usize, Var)>,
    ) -> Vec<Stmt> {
        let Some((&dimension, inner)) = order.split_first() else {
            return (0..self.between(2, 4)).map(|_| self.grid_access(grid, open)).collect();
        };
        let ty = self.counter_type;
        let counter = self.local('i', Some(ty));
        let bound = Expr::Var(grid.bounds[dimension % grid.bounds.len()]);
        let (index, margin) = (Expr::Var(counter), grid.margin);
        let mut first = Expr::constant(ty, margin);
        let mut step = self.pick(&[1, 1, 1, 1, 1, 1, 1, 2]);
        let mut test = match ty.signed {
            true => index.clone().compare(Relation::Lt, bound.clone().plus(-margin)),
            false => index.clone().plus(margin).compare(Relation::Lt, bound.clone()),
        };
        let outer = open.last().map(|(_, outer)| Expr::Var(*outer));
        match (self.between(0, 11), outer) {
            (0, Some(outer)) => first = outer,
            (1, Some(outer)) if grid.bounds[0] == grid.bounds[1] => {
                test = index.compare(self.pick(&[Relation::Lt, Relation::Le]), outer);
            }
            (2, _) if ty.signed => {
                (first, step) = (bound.plus(-1 - margin), -step);
                test = index.compare_to(Relation::Ge, margin);
            }
            (3, _) if !ty.signed && margin == 0 && step == 1 => {
                test = index.compare(Relation::Ne, bound);
            }
            _ => {}
        }
        open.push((dimension, counter));
        let mut body = Vec::new();
        if !inner.is_empty() && self.chance(15) {
            body.push(self.grid_access(grid, open));
        }
        body.extend(self.grid_loops(grid, inner, open));
        open.pop();
        self.close_loop(Header { counter, first, step, test }, body)
    }

    fn grid_access(&mut self, grid: &Grid, open: &[(usize, Var)]) -> Stmt {
        let dimensions = grid.bounds.len();
        let square = grid.bounds[0] == grid.bounds[1];
        let mut follows: Vec<_> = (0..dimensions).collect();
        if self.chance(if square { 20 } else { 2 }) {
            follows.swap(dimensions - 2, dimensions - 1);
        }
        if open.iter().any(|(dimension, _)| *dimension == dimensions) && self.chance(40) {
            follows[if square { self.pick(&[0, 1]) } else { 0 }] = dimensions;
        }
        let subscript = |wanted: usize| {
            // Now and then a subscript leaves its row, and meets the next.
            let reach = grid.margin + i128::from(self.chance(6));
            match open.iter().find(|(dimension, _)| *dimension == wanted) {
                Some((_, counter)) if !self.chance(5) => {
                    Expr::Var(*counter).plus(self.between(-reach, reach))
                }
                _ => Expr::constant(self.counter_type, 0),
            }
        };
        let indices: Vec<_> = follows.into_iter().map(subscript).collect();
        let extents: Vec<_> = grid.extents.iter().copied().map(Expr::Var).collect();
        let (base, size) = (Expr::Var(ARRAYS[0]), self.element_size);
        let pointer = if self.family == Family::Vla {
            base.address(Shape::Array { size, extents }, indices)
        } else if self.chance(60) {
            let rest = indices[1..].iter().cloned().zip(extents);
            let flat = rest.fold(indices[0].clone(), |flat, (index, extent)| {
                flat.binary(Op::Mul, extent).binary(Op::Add, index)
            });
            base.element(size, flat)
        } else {
            let terms = indices.into_iter().enumerate().map(|(dimension, index)| {
                let inner = extents[dimension..].iter().cloned();
                inner.fold(index, |term, extent| term.binary(Op::Mul, extent))
            });
            let flat = terms.reduce(|sum, term| sum.binary(Op::Add, term));
            base.element(size, flat.expect("there are dimensions"))
        };
        let action = self.load_or_store(Datum { size, lanes: 1, order: Order::Plain });
        self.numbered(pointer, action)
    }

    /// Finishes the program. Where no flag forbids a wrap, a guard usually keeps the parameters
    /// too small for one. Returns whether they are left free to wrap.
    pub(super) fn guard_parameters(&mut self, mut body: Vec<Stmt>) -> bool {
        let may_wrap = self.program.flags == Flags::None
            || !self.counter_type.signed
            || self.family == Family::Division;
        let guarded = self.chance(if may_wrap { 75 } else { 15 });
        let mut free = false;
        for parameter in self.program.parameters.clone() {
            let value = Expr::Var(parameter);
            if value.int().bits == 8 {
                continue;
            }
            free = !guarded;
            if guarded {
                let limit = self.pick(&[6, 64, 100, 100, 200, 200]);
                let mut test = value.clone().compare_to(Relation::Le, limit);
                if value.int().signed {
                    let least = value.compare_to(Relation::Ge, self.pick(&[-limit, 0]));
                    test = Cond::And(Box::new(least), Box::new(test));
                }
                body = vec![Stmt::If(test, body, Vec::new())];
            }
        }
        self.program.body = body;
        free && may_wrap
    }
}
