//! The syntax that CUDA and HIP add to C++. It is blanked out, so that a kernel's launch is a call.

const QUALIFIERS: [&str; 7] = [
    "__global__",
    "__device__",
    "__host__",
    "__forceinline__",
    "__shared__",
    "__constant__",
    "__managed__",
];
/// Each starts something that the second text ends.
const SPANS: [(&str, &str); 2] = [("<<<", ">>>"), ("__launch_bounds__(", ")")];
const MAX_SPAN: usize = 400;

pub fn is_in(source: &str) -> bool {
    source.contains(">>>(") || source.contains("__global__") || source.contains("__device__")
}

pub fn without(source: &str) -> String {
    let mut view = source.as_bytes().to_vec();
    let words = QUALIFIERS
        .iter()
        .flat_map(|word| source.match_indices(word).map(|(at, it)| at..at + it.len()));
    let spans = SPANS.iter().flat_map(|(open, close)| {
        source.match_indices(open).filter_map(move |(at, _)| {
            let near = &source[at..source.floor_char_boundary(at + MAX_SPAN)];
            Some(at..at + near.find(close)? + close.len())
        })
    });
    for span in words.chain(spans) {
        view[span].iter_mut().filter(|it| **it != b'\n').for_each(|it| *it = b' ');
    }
    String::from_utf8(view).unwrap_or_else(|_| source.to_owned())
}
