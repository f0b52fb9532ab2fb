//! Splits a script into words and operators.
//!
//! Word splitters such as `shlex` know nothing of operators, substitutions or here-documents, and forget
//! what was quoted.

use super::DEPTH_MAX;

pub(super) enum Token {
    Word(Word),
    Operator(Operator),
    /// The file that output is redirected to.
    Output(String),
    /// The inside of `$(...)`, backticks or `<(...)`.
    Substitution(Vec<Token>),
    /// Something unterminated, malformed or nested too deeply.
    Unclear,
}

#[derive(Default)]
pub(super) struct Word {
    /// Without quotes. Expansions stay as they were written.
    pub(super) text: String,
    /// Where in `text` the first quote or escape was.
    pub(super) quoted_from: Option<usize>,
    /// The shell would replace part of it, so it could turn into anything.
    pub(super) expands: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Sequence,
    And,
    Or,
    Pipe,
    Background,
    Open,
    Close,
}

const OPERATORS: &[(&str, Operator)] = &[
    ("&&", Operator::And),
    ("||", Operator::Or),
    ("|&", Operator::Pipe),
    ("|", Operator::Pipe),
    ("&", Operator::Background),
    (";", Operator::Sequence),
    ("(", Operator::Open),
    (")", Operator::Close),
];
const REDIRECTIONS: &[&str] = &["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];

struct HereDocument {
    delimiter: Word,
    strips_tabs: bool,
}

pub(super) fn tokenize(script: &str, depth: usize) -> Vec<Token> {
    let mut lexer = Lexer { rest: script, depth, tokens: Vec::new() };
    lexer.list(false);
    lexer.tokens
}

struct Lexer<'a> {
    rest: &'a str,
    depth: usize,
    tokens: Vec<Token>,
}

impl Lexer<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next();
        self.rest = letters.as_str();
        letter
    }

    /// The next character of something that has yet to be closed.
    fn next_inside(&mut self) -> Option<char> {
        if self.rest.is_empty() {
            self.tokens.push(Token::Unclear);
        }
        self.next()
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth >= DEPTH_MAX {
            self.rest = "";
            self.tokens.push(Token::Unclear);
            return;
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    fn list(&mut self, in_substitution: bool) {
        let mut here_documents = Vec::new();
        let mut open_parentheses = 0_usize;
        loop {
            self.skip_blanks();
            if self.rest.is_empty() {
                if in_substitution || open_parentheses > 0 {
                    self.tokens.push(Token::Unclear);
                }
                return;
            } else if self.eat("#") {
                self.rest = self.rest.trim_start_matches(|letter| letter != '\n');
            } else if self.eat("\n") {
                here_documents.drain(..).for_each(|document| self.here_document(&document));
                self.tokens.push(Token::Operator(Operator::Sequence));
            } else if self.at_process_substitution() {
                self.plain_word();
            } else if let Some(redirection) = self.redirection_operator() {
                here_documents.extend(self.redirection(redirection));
            } else if let Some(&(_, operator)) = OPERATORS.iter().find(|(text, _)| self.eat(text)) {
                match operator {
                    Operator::Close if in_substitution && open_parentheses == 0 => return,
                    Operator::Close => open_parentheses = open_parentheses.saturating_sub(1),
                    Operator::Open => open_parentheses += 1,
                    _ => {}
                }
                self.tokens.push(Token::Operator(operator));
            } else {
                self.plain_word();
            }
        }
    }

    fn at_process_substitution(&self) -> bool {
        self.rest.starts_with("<(") || self.rest.starts_with(">(")
    }

    fn redirection_operator(&mut self) -> Option<&'static str> {
        let after_descriptor = self.rest.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let operator = REDIRECTIONS.iter().find(|operator| after_descriptor.starts_with(**operator))?;
        self.rest = &after_descriptor[operator.len()..];
        Some(operator)
    }

    fn redirection(&mut self, operator: &str) -> Option<HereDocument> {
        self.skip_blanks();
        let target = self.word();
        let is_descriptor = target.text == "-" || target.text.parse::<u16>().is_ok();
        match operator {
            _ if target.text.is_empty() && target.quoted_from.is_none() => self.tokens.push(Token::Unclear),
            "<<" | "<<-" => return Some(HereDocument { delimiter: target, strips_tabs: operator == "<<-" }),
            "<" | "<&" | "<<<" => {}
            ">&" if is_descriptor => {}
            _ => self.tokens.push(Token::Output(target.text)),
        }
        None
    }

    /// Skips a body, in which only substitutions run, and only if the delimiter is unquoted.
    fn here_document(&mut self, document: &HereDocument) {
        let start = self.rest;
        let mut body_length = 0;
        for line in start.split_inclusive('\n') {
            self.rest = &start[body_length + line.len()..];
            let content = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            if content.trim_end_matches('\n') == document.delimiter.text {
                break;
            }
            body_length += line.len();
        }
        if document.delimiter.quoted_from.is_none() {
            let after = std::mem::replace(&mut self.rest, &start[..body_length]);
            while !self.rest.is_empty() {
                self.quoted_piece(&mut Word::default());
            }
            self.rest = after;
        }
    }

    fn plain_word(&mut self) {
        let word = self.word();
        self.tokens.push(Token::Word(word));
    }

    fn word(&mut self) -> Word {
        let mut word = Word::default();
        loop {
            if self.expansion(&mut word) || self.process_substitution(&mut word) || self.eat("\\\n") {
                continue;
            }
            if self.rest.starts_with([' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>']) {
                return word;
            }
            if self.rest.starts_with(['\\', '\'', '"']) || self.rest.starts_with("$'") {
                word.quoted_from.get_or_insert(word.text.len());
            }
            match self.next() {
                None => return word,
                Some('\\') => word.text.extend(self.next()),
                Some('\'') => self.single_quoted(&mut word),
                Some('"') => self.double_quoted(&mut word),
                Some('$') if self.eat("'") => self.escape_quoted(&mut word),
                Some(letter) => {
                    // Braces can spell a flag, as in `-{print,delete}`.
                    word.expands |= letter == ',' && word.text.starts_with(['{', '-']) && self.closes_brace();
                    word.text.push(letter);
                }
            }
        }
    }

    fn closes_brace(&self) -> bool {
        self.rest.chars().find(|letter| matches!(letter, ',' | '}' | ' ')) == Some('}')
    }

    fn single_quoted(&mut self, word: &mut Word) {
        while let Some(letter) = self.next_inside().filter(|&letter| letter != '\'') {
            word.text.push(letter);
        }
    }

    /// The inside of `$'...'`.
    fn escape_quoted(&mut self, word: &mut Word) {
        while let Some(letter) = self.next_inside().filter(|&letter| letter != '\'') {
            if letter != '\\' {
                word.text.push(letter);
                continue;
            }
            match self.next() {
                Some('n') => word.text.push('\n'),
                Some('t') => word.text.push('\t'),
                Some(escaped @ ('\\' | '\'' | '"')) => word.text.push(escaped),
                other => {
                    word.expands = true;
                    word.text.push('\\');
                    word.text.extend(other);
                }
            }
        }
    }

    fn double_quoted(&mut self, word: &mut Word) {
        while !self.eat("\"") {
            if self.rest.is_empty() {
                return self.tokens.push(Token::Unclear);
            }
            self.quoted_piece(word);
        }
    }

    /// Reads one character, escape or expansion by the rules of double quotes.
    fn quoted_piece(&mut self, word: &mut Word) {
        if self.expansion(word) || self.eat("\\\n") {
            return;
        }
        if matches!(self.rest.as_bytes(), [b'\\', b'$' | b'`' | b'"' | b'\\', ..]) {
            self.next();
        }
        word.text.extend(self.next());
    }

    fn process_substitution(&mut self, word: &mut Word) -> bool {
        let start = self.rest;
        if !(self.eat("<(") || self.eat(">(")) {
            return false;
        }
        self.nested(Self::substitution);
        word.text += &start[..start.len() - self.rest.len()];
        true
    }

    /// Reads an expansion if one starts here.
    fn expansion(&mut self, word: &mut Word) -> bool {
        let start = self.rest;
        if self.eat("$((") {
            self.nested(Self::arithmetic);
        } else if self.eat("$(") {
            self.nested(Self::substitution);
        } else if self.eat("${") {
            self.nested(Self::parameter);
        } else if self.eat("`") {
            self.nested(Self::backticks);
        } else if matches!(start.as_bytes(), [b'$', next, ..] if next.is_ascii_alphanumeric() || b"_@*-[$".contains(next))
        {
            self.rest = &start[2..];
        } else {
            return false;
        }
        word.expands = true;
        word.text += &start[..start.len() - self.rest.len()];
        true
    }

    fn substitution(&mut self) {
        let outer = std::mem::take(&mut self.tokens);
        self.list(true);
        let inner = std::mem::replace(&mut self.tokens, outer);
        self.tokens.push(Token::Substitution(inner));
    }

    fn backticks(&mut self) {
        let mut script = String::new();
        while let Some(letter) = self.next_inside().filter(|&letter| letter != '`') {
            let escapes = letter == '\\' && self.rest.starts_with(['`', '\\', '$']);
            script.extend(if escapes { self.next() } else { Some(letter) });
        }
        self.tokens.push(Token::Substitution(tokenize(&script, self.depth)));
    }

    fn parameter(&mut self) {
        // `${ cmd; }` runs a command.
        if self.rest.starts_with([' ', '\t', '\n', '|']) {
            self.tokens.push(Token::Unclear);
        }
        while !self.eat("}") {
            // Shells disagree on what quotes mean in here, and so on where it ends.
            if self.rest.is_empty() || self.rest.starts_with(['\'', '"']) {
                self.tokens.push(Token::Unclear);
            }
            if self.rest.is_empty() {
                return;
            }
            if !self.eat("\\}") {
                self.quoted_piece(&mut Word::default());
            }
        }
    }

    fn arithmetic(&mut self) {
        let mut open_parentheses = 0_usize;
        loop {
            if self.expansion(&mut Word::default()) {
                continue;
            }
            match self.next_inside() {
                Some('(') => open_parentheses += 1,
                Some(')') if open_parentheses > 0 => open_parentheses -= 1,
                Some(')') if self.eat(")") => return,
                // It was a subshell inside a substitution.
                Some(')') | None => return self.tokens.push(Token::Unclear),
                Some(_) => {}
            }
        }
    }
}

impl AsRef<str> for Word {
    fn as_ref(&self) -> &str {
        &self.text
    }
}
