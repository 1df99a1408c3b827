//! Compares a figure with its target, and with the value that was recorded for it.

/// A measurement. Its kind says how far it may stray between runs of the same code.
#[derive(Clone, Copy)]
pub enum Figure {
    /// One time divided by another of the same run.
    Ratio(f64),
    /// The same, as a percentage.
    Percent(f64),
    Milliseconds(f64),
    Megabytes(f64),
    /// A fraction of right answers.
    Score(f64),
    Count(usize),
}

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Figure {
    pub fn value(self) -> f64 {
        use Figure::*;
        match self {
            Ratio(it) | Percent(it) | Milliseconds(it) | Megabytes(it) | Score(it) => it,
            Count(count) => count as f64,
        }
    }

    /// Writes `value` in this figure's unit.
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Ratio(_) => format!("{value:.2}"),
            Self::Percent(_) => format!("{value:.1}%"),
            Self::Milliseconds(_) => format!("{value:.1} ms"),
            Self::Megabytes(_) => format!("{value:.1} MB"),
            Self::Score(_) => format!("{value:.4}"),
            Self::Count(_) => format!("{value:.0}"),
        }
    }

    /// Whether it is worse than `recorded` by more than noise explains.
    pub fn has_regressed(self, recorded: f64, target: Target) -> bool {
        let factor = match self {
            Self::Ratio(_) | Self::Percent(_) => 1.5,
            // With no peer beside it, a time follows the machine's speed.
            Self::Milliseconds(_) => 3.0,
            Self::Megabytes(_) => 1.15,
            Self::Score(_) => 1.002,
            Self::Count(_) => 1.0,
        };
        let worst = match target {
            Target::AtLeast(_) => Target::AtLeast(recorded / factor),
            Target::AtMost(_) => Target::AtMost(recorded * factor),
        };
        !worst.is_met_by(self.value())
    }
}

impl Target {
    pub fn bound(self) -> f64 {
        let (Self::AtLeast(bound) | Self::AtMost(bound)) = self;
        bound
    }

    pub fn is_met_by(self, value: f64) -> bool {
        match self {
            Self::AtLeast(least) => value >= least,
            Self::AtMost(most) => value <= most,
        }
    }

    /// Such as `at least 3.00: short by 1.40`.
    pub fn describe(self, figure: Figure) -> String {
        let (value, bound) = (figure.value(), self.bound());
        let (side, miss) = match self {
            Self::AtLeast(_) => ("least", "short"),
            Self::AtMost(_) => ("most", "over"),
        };
        let verdict = match self.is_met_by(value) {
            true => "met".to_owned(),
            false => format!("{miss} by {}", figure.show((value - bound).abs())),
        };
        format!("at {side} {}: {verdict}", figure.show(bound))
    }
}
