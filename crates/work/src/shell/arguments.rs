//! Questions about a command's arguments. A list of names is written as one string, split by blanks.

pub(super) fn is_one_of(word: &str, names: &str) -> bool {
    names.split(' ').any(|name| name == word)
}

/// Whether any of `flags` is given: `-x` also in a cluster, and `--long` also with `=value`.
pub(super) fn has_flag(arguments: &[&str], flags: &str) -> bool {
    find_flag(arguments, flags, |given, long| given == long)
}

/// Like [`has_flag`], but a long flag may be abbreviated, as getopt and git allow.
pub(super) fn may_have_flag(arguments: &[&str], flags: &str) -> bool {
    find_flag(arguments, flags, |given, long| long.starts_with(given))
}

fn find_flag(arguments: &[&str], flags: &str, is_long: fn(&str, &str) -> bool) -> bool {
    arguments.iter().take_while(|&&argument| argument != "--").any(|argument| {
        let given = argument.split_once('=').map_or(*argument, |(name, _)| name);
        match (given.strip_prefix("--"), given.strip_prefix('-')) {
            (Some(given), _) => {
                flags.split(' ').filter_map(|flag| flag.strip_prefix("--")).any(|long| is_long(given, long))
            }
            (_, Some(cluster)) => {
                flags.split(' ').any(|flag| flag.len() == 2 && cluster.contains(&flag[1..]))
            }
            _ => false,
        }
    })
}

/// The arguments that are not flags. The value of a flag in `valued` is skipped with it.
pub(super) fn operands<'a>(mut arguments: &[&'a str], valued: &str) -> Vec<&'a str> {
    let mut operands = Vec::new();
    while let [operand, rest @ ..] = skip_flags(arguments, valued) {
        operands.push(*operand);
        arguments = rest;
    }
    operands
}

/// Skips the leading flags, and the value of each that is in `valued`.
pub(super) fn skip_flags<'a, Text: AsRef<str>>(mut arguments: &'a [Text], valued: &str) -> &'a [Text] {
    while let Some(flag) =
        arguments.first().map(Text::as_ref).filter(|text| text.len() > 1 && text.starts_with('-'))
    {
        arguments = arguments.get(1 + usize::from(is_one_of(flag, valued))..).unwrap_or_default();
    }
    arguments
}
