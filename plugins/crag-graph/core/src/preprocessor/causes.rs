//! Reports why the config does not decide a condition.

use mortise_conditions::Cond;

use super::Preprocessor;
use crate::gaps::Gap;

impl Preprocessor {
    /// Reports the options in a condition whose values rest on a test of the toolchain.
    pub(super) fn report_assumptions(&self, condition: &Cond) {
        let assumed = &self.config.resolution.assumed;
        if !assumed.is_empty() {
            condition.each_name(&mut |name| {
                if assumed.contains(name) {
                    self.index.gaps.report(Gap::AssumedOption(name.into()));
                }
            });
        }
    }

    /// Reports a gap for each reason why a residual condition is still undecided.
    pub fn report_causes(&self, residual: &Cond) {
        if self.config.is_blank() || matches!(residual, Cond::True | Cond::False) {
            return;
        }
        let gaps = &self.index.gaps;
        let (mut unexplained, mut has_cause) = (Vec::new(), false);
        residual.each_leaf(&mut |leaf| {
            let gap = match leaf {
                Cond::Unknown(text) => match gaps.cause_of(text) {
                    Some(gap) => gap,
                    None => return unexplained.push(text.clone()),
                },
                Cond::Is(name, _) if self.config.is_unknown(name) => {
                    Gap::UnknownOption(name.clone())
                }
                _ if self.config.is_closed() => return unexplained.push(leaf.to_string().into()),
                _ => {
                    let fragment = self.config.file.as_ref().map(|file| file.path.as_str().into());
                    Gap::OpenOption { fragment }
                }
            };
            has_cause |= matches!(
                gap,
                Gap::MissingHeaders(_) | Gap::CompilerName(_) | Gap::UnknownOption(_)
            );
            gaps.report(gap);
        });
        // An expression that uses an unknown macro is unknown too, and needs no gap of its own.
        if !has_cause {
            unexplained.into_iter().for_each(|text| gaps.report(Gap::Unevaluated(text)));
        }
    }
}
