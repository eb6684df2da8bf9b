//! Work is bounded by a count of steps, never by the clock, so equal input gives equal output.

/// Why a question was left undecided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GaveUp {
    Budget,
    /// A number outgrew our widest integer.
    Overflow,
    /// A product of unknowns could be neither satisfied nor ruled out.
    Nonlinear,
}

/// The steps that remain. One step is about one row of a linear system.
#[derive(Debug)]
pub struct Budget(u64);

impl Budget {
    pub fn new(steps: u64) -> Self {
        Self(steps)
    }

    pub fn is_spent(&self) -> bool {
        self.0 == 0
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), GaveUp> {
        self.0 = self.0.saturating_sub(steps as u64);
        if self.is_spent() { Err(GaveUp::Budget) } else { Ok(()) }
    }

    /// Lends `work` at most `limit` steps, so that one hard question cannot starve the rest.
    pub fn lend<T>(&mut self, limit: u64, work: impl FnOnce(&mut Budget) -> T) -> T {
        let mut loan = Budget(limit.min(self.0));
        self.0 -= loan.0;
        let result = work(&mut loan);
        self.0 += loan.0;
        result
    }
}
