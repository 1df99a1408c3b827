//! When `./dev bench` calls a figure a regression.

#[path = "../bench/guard.rs"]
mod guard;

use guard::Figure::{Count, Megabytes, Milliseconds, Percent, Ratio, Score};
use guard::Target::{AtLeast, AtMost};

#[test]
fn a_figure_regresses_only_when_it_is_clearly_worse_than_its_record() {
    for (figure, recorded, target, has_regressed) in [
        (Ratio(1.4), 1.6, AtLeast(3.0), false),
        (Ratio(1.0), 1.6, AtLeast(3.0), true),
        (Ratio(60.0), 158.0, AtLeast(50.0), true),
        (Ratio(f64::NAN), 1.6, AtLeast(3.0), true),
        (Percent(10.0), 48.0, AtMost(25.0), false),
        (Percent(80.0), 48.0, AtMost(25.0), true),
        (Milliseconds(7.0), 3.5, AtMost(100.0), false),
        (Megabytes(80.0), 76.9, AtMost(70.0), false),
        (Megabytes(90.0), 76.9, AtMost(70.0), true),
        (Score(0.9860), 0.9866, AtLeast(0.99), false),
        (Score(0.9950), 1.0, AtLeast(0.99), true),
        (Count(22), 22.0, AtLeast(24.0), false),
        (Count(1), 0.0, AtMost(0.0), true),
    ] {
        assert_eq!(figure.has_regressed(recorded, target), has_regressed, "{}", figure.value());
    }
}

#[test]
fn the_distance_to_a_target_is_told_in_the_figures_unit() {
    assert_eq!(AtLeast(3.0).describe(Ratio(1.6)), "at least 3.00: short by 1.40");
    assert_eq!(AtMost(70.0).describe(Megabytes(76.9)), "at most 70.0 MB: over by 6.9 MB");
    assert_eq!(AtMost(3.0).describe(Count(3)), "at most 3: met");
}
