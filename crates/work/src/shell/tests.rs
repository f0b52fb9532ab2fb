use super::*;

/// `lines` has one command a line, in which `⏎` stands for a line break.
fn each(lines: &str) -> impl Iterator<Item = String> {
    lines.trim().lines().map(|line| line.trim().replace('⏎', "\n"))
}

fn assert_impact(expected: Impact, lines: &str) {
    let results = each(lines).map(|line| (analyze(&line).impact, line));
    assert_eq!(results.filter(|(impact, _)| *impact != expected).collect::<Vec<_>>(), []);
}

#[test]
fn read_only() {
    assert_impact(
        Impact::ReadOnly,
        r#"
        # only a comment
        cd src && /bin/ls -la 2>&1 >/dev/null | head -n 5 # rm -rf x
        echo 'a > b; rm x' "c | d" \> e '$(rm x)' >&2
        echo "$(git rev-parse HEAD)" `pwd` $((1 + (2 * 3))) ${HOME:-x}
        cat <<'EOF'⏎rm -rf x⏎$(rm x)⏎EOF⏎ls
        cat <<-EOF⏎	it's > data⏎	EOF
        diff <(sort a) <(sort b)
        for f in *.rs; do wc -l "$f"; done
        if [ -f a ]; then cat a; else echo no; fi
        while read line; do echo $line; done < list
        find . -name '*.rs' -print0 | xargs -0 grep -n foo$
        sed -n '1,20p;/word/,$p' a | sed -e 's/new/web/g' | awk -F: '{print $1}'
        LC_ALL=C sudo -u ann timeout 5 bash -lc 'rg -n foo src/{a,b}'
        git -C repo --no-pager -c color.ui=never log --oneline -5 -- src
        git status; git diff HEAD~1; git show HEAD@{1}; git stash list; git remote -v
        git branch -avv; git branch --contains HEAD; git tag -l 'v*'; git clean -nd
        command -v rm
        leftoff resume --json; leftoff check list
        "#,
    );
}

#[test]
fn self_recorded() {
    assert_impact(
        Impact::SelfRecorded,
        "
        cd api && leftoff check -- cargo test
        leftoff effect run --key deploy -- ./deploy.sh
        ",
    );
}

#[test]
fn edits() {
    assert_impact(
        Impact::Edits,
        r#"
        echo hi>a
        echo hi >&a
        ls &>> log
        > a
        { ls; } 2> errors
        cat > a <<EOF⏎rm x⏎EOF
        sed -Ei.bak s/a/b/ a
        perl -0pi -e 's/a/b/' a
        mkdir -p a && cp b a && mv c d && touch e && patch -p1 < fix
        ls | tee a
        sort -uo a a
        find . -fprint a
        find . -exec sed -i s/a/b/ {} +
        cargo +nightly fmt; gofmt -w .; ruff format; python -m black .
        npx -y prettier@3 --write .; npm run format; node_modules/.bin/prettier -w .
        git add -A; git mv a b; git apply fix; git restore --staged a
        "#,
    );
}

#[test]
fn runs() {
    assert_impact(
        Impact::Runs,
        r#"
        cargo test > log
        cargo fmt -- --check
        ./ls
        $EDITOR a
        echo "$(make)"
        echo ${a:-`make`}
        cat <<EOF⏎$(make)⏎EOF
        bash <<EOF⏎ls⏎EOF
        bash -c "ls $more"
        echo 'unterminated
        echo $(ls
        echo $((make) )
        ls() { cat; }
        PATH=. ls
        time -o out ls
        find . $action
        find . -{print,delete}
        find . -exec cat {} \;
        ls | xargs sed -n p
        sed -n 'w out' a
        sed 's/a/b/w out' a
        sed -f script a
        awk '{print > "out"}' a
        rg --pre ./filter a
        git diff --output=out
        git -c core.fsmonitor=./hook status
        git branch topic
        git config user.name Ann
        git stash -m list
        git checkout feature/login; git checkout v1.2; git checkout -b fix.it origin/main
        git switch main; git reset --soft HEAD~1; git commit -m 'git reset --hard'
        "#,
    );
}

#[test]
fn removes() {
    assert_impact(
        Impact::Removes,
        r#"
        make && sudo \rm -rf out
        ls⏎/bin/rm a
        echo "$(echo "$(unlink a)")"
        cat <<EOF⏎text⏎EOF⏎rmdir a
        ls | xargs -n 1 shred
        case $a in b) truncate -s0 a;; esac
        find . -name '*.o' -delete
        find . -exec rm {} \;
        git rm a
        rsync -a --delete a/ b/
        "#,
    );
}

#[test]
fn discards() {
    assert_impact(
        Impact::Discards,
        r#"
        rm a; git -C repo -c a.b=c reset --hard
        sh -c "cd repo && git checkout -f main"
        git checkout -- a
        git checkout .
        git checkout src/main.rs
        git checkout HEAD a
        git restore a
        git restore -SW a
        git switch --discard-changes main
        git clean -fdx -enode_modules
        git stash drop
        git worktree remove ../a
        (git rebase --abort)
        git read-tree -u --reset HEAD
        git branch -D topic
        "#,
    );
}

#[test]
fn masked_exits() {
    let masked = "
        make | tail
        make || true
        make; echo done
        make⏎make test
        make &
        ! make
        if make; then ls; fi
        for a in b c; do make; done
        bash -c 'make | tail'
        set -e; make | tail
        set -e; set +e; make; ls
        set -e; make && make test; ls
        (set -o pipefail) && make | tail
        echo $(make)";
    let plain = "
        make;
        ⏎# build⏎make 2>&1⏎
        cd a &&⏎make
        (cd a; ) && make
        make || exit 1
        export A=1; B=2; make
        set -o pipefail; make | tail
        set -euo pipefail⏎make | tail⏎make test
        bash -eo pipefail -c 'make | tail; ls'
        make -j$(nproc | head -1) 'a; b'
        python3 <<EOF⏎a⏎b⏎EOF";
    for (expected, lines) in [(true, masked), (false, plain)] {
        for line in each(lines) {
            assert_eq!(analyze(&line).masked_exit, expected, "{line}");
        }
    }
}

#[test]
fn commands_are_unquoted_and_peeled() {
    let cases: &[(&str, &[&[&str]])] = &[
        ("", &[]),
        (r#"A=1 env B=2 nohup grep "a \"b\"" c\ d '' 2>/dev/null"#, &[&["grep", "a \"b\"", "c d", ""]]),
        ("time timeout -s KILL 5 bash -c 'cd a && make \\\n test'", &[&["cd", "a"], &["make", "test"]]),
        ("ls | xargs -I {} rm {}", &[&["ls"], &["rm", "{}"]]),
        ("for a in b; do echo \"$(pwd)/$a\" $'é\\n'; done", &[&["pwd"], &["echo", "$(pwd)/$a", "é\n"]]),
    ];
    for (line, expected) in cases {
        assert_eq!(analyze(line).commands, *expected);
    }
}

#[test]
fn deep_nesting_is_not_understood() {
    for opening in ["$(", "\"$(", "${", "$((", "(", "<(", "cat <<A\n$(", "bash -c \"$(", "find -exec "] {
        assert_eq!(analyze(&opening.repeat(20_000)).impact, Impact::Runs, "{opening}");
    }
}

#[test]
fn any_text_is_analyzed_and_a_leading_removal_is_seen() {
    let pieces: Vec<&str> =
        "$~(~)~{~}~`~'~\"~\\~<~>~&~|~;~\n~ ~#~é~2~-~,~=~A~sed ~git ~sh -c ~for ~do ".split('~').collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let tail: String = (0..12).map(|_| pieces[random.usize(..pieces.len())]).collect();
        assert_eq!(analyze(&format!("rm a; {tail}")).impact, Impact::Removes, "{tail}");
    }
}
