//! Tables of names that are written as one string, with a space between the names.

pub fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|word| word == name)
}
