//! The lexer's two ways to read plain code must agree.

use mortise_cpp::Lexer;

#[test]
fn blocks_give_the_same_tokens_as_single_steps() {
    let common = ["a", "name_1", " ", " ", "\n", "\t", "(", ")", ";", ",", "->", "=", "*", "0"];
    let rare =
        "+ - < > & | ! % ^ . 1e 0x1p 5 L u8 R é $ # / /* */ // \" ' \\ ? : ~ @ [ { \r \0 \x0c \x7f";
    let (long, blanks) = ("long".repeat(17), " ".repeat(70));
    let rare: Vec<&str> = rare.split(' ').chain([&*long, &blanks, "\\\n"]).collect();
    let (mut rng, mut in_blocks) = (fastrand::Rng::with_seed(24), 0);
    for _ in 0..3000 {
        let share = rng.u8(1..10);
        let mut piece = |_| {
            if rng.u8(..10) < share {
                rare[rng.usize(..rare.len())]
            } else {
                common[rng.usize(..common.len())]
            }
        };
        let text: String = (0..300).map(&mut piece).collect();
        let steps = Lexer::new(text.as_bytes());
        let expected: Vec<_> = steps.map(|it| (it.start, it.end, it.line)).collect();
        let (mut lexer, mut found) = (Lexer::new(text.as_bytes()), Vec::new());
        while let Some(first) = lexer.next() {
            found.push((first.start, first.end, first.line));
            lexer.plain_tokens(|start, length, line| {
                found.push((start, start + length, line));
                in_blocks += 1;
            });
        }
        assert_eq!(found, expected, "{text:?}");
    }
    assert!(in_blocks > 100_000, "{in_blocks}");
}
