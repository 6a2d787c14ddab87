//! The keys that are copied from each of a user's files.
//!
//! A rule is a path of keys, joined by `/`. In a key, `*` matches any letters, and case, `-` and `_` do not count.
//! A last `**` allows everything below. A rule that starts with `!` refuses, whatever else allows.
//!
//! Proxies and cache folders are out of a sandbox's reach. They are not listed, so tools use the sandbox's.

use crate::Format;

/// Rules between blanks, each of which is below one of the tables that come with it.
pub(super) type Group = (&'static [&'static str], &'static str);

const TOP: &[&str] = &[""];

pub(super) fn of(format: Format) -> &'static [Group] {
    match format {
        Format::Bundle => &[(TOP, BUNDLER)],
        Format::Bunfig => BUN,
        Format::Cargo => CARGO,
        Format::Gemrc => &[(TOP, RUBYGEMS)],
        Format::Git => &[(TOP, GIT)],
        Format::GoEnv => &[(TOP, GO)],
        Format::Mise => MISE,
        Format::Npmrc => &[(TOP, NPM), (TOP, PNPM)],
        Format::Pip => &[(&["*/"], PIP)],
        Format::Uv => UV,
        Format::Yarnrc => &[(TOP, NPM), (TOP, YARN_1)],
        Format::YarnrcYml => YARN,
    }
}

const GIT: &str = "user/name user/email init/defaultBranch safe/directory";

const NPM: &str = "
    registry @*:registry scope replace-registry-host omit-lockfile-registry-resolved
    *mirror *mirror:* *binary-host *binary-site *dist-url *download-host *download-base-url *cdnurl
    ca cafile //*:cafile strict-ssl fetch-* maxsockets offline prefer-*
    access allow-* audit audit-level before dangerously-allow-all-scripts engine-strict foreground-scripts
    ignore-scripts min-release-age* provenance strict-*
    bin-links cpu format-package-lock global-style include include-workspace-root install-links install-strategy
    legacy-bundling legacy-peer-deps libc lockfile-version omit optional os package-lock package-lock-only
    production rebuild-bundle save save-* tag workspaces-update
    color depth fund loglevel logs-max long progress timing unicode update-notifier yes
    commit-hooks git-tag-version init-* init.* message preid sign-git-* tag-version-prefix
    node-options python script-shell umask";

const PNPM: &str = "
    block-exotic-subdeps dangerously-allow-all-builds ignore-dep-scripts ignore-pnpmfile minimum-release-age*
    *-built-dependencies trust-policy* verify-*
    auto-install-peers catalog-mode child-concurrency dedupe-* enable-pre-post-scripts engine-strict git-checks
    hoist hoist-* link-workspace-packages lockfile lockfile-include-tarball-url manage-package-manager-versions
    network-concurrency node-linker node-version package-import-method package-manager-strict* public-hoist-pattern
    recursive-install registry-supports-time-field reporter resolution-mode resolve-peers-from-workspace-root
    shamefully-hoist shared-workspace-lockfile shell-emulator side-effects-cache* symlink use-node-version";

const YARN_1: &str = "
    check-files disable-self-update-check child-concurrency emoji exact frozen-lockfile ignore-engines
    ignore-optional ignore-path ignore-platform lastUpdateCheck network-concurrency network-timeout no-lockfile
    no-progress non-interactive pure-lockfile silent version-* workspaces-experimental
    !yarn-offline-mirror";

const YARN: &[Group] = &[
    (
        &["", "npmScopes/*/", "npmRegistries/*/"],
        "npmRegistryServer npmPublishRegistry npmAuditRegistry npmMinimalAgeGate",
    ),
    (
        &["", "networkSettings/*/"],
        "caFilePath httpsCaFilePath enableNetwork",
    ),
    (
        TOP,
        "approvedGitRepositories checksumBehavior cloneConcurrency compressionLevel defaultLanguageName
        defaultProtocol defaultSemverRangePrefix enable* httpRetry httpTimeout immutablePatterns initScope
        logFilters/** networkConcurrency nmHoistingLimits nmMode nmSelfReferences nodeLinker
        npmAuditExcludePackages npmAuditIgnoreAdvisories npmPreapprovedPackages npmPublishAccess
        npmPublishProvenance packageExtensions/** pnpEnable* pnpFallbackMode pnpIgnorePatterns pnpMode prefer*
        progressBarStyle supportedArchitectures/** taskPool* tsEnableAutoTypes unsafeHttpWhitelist winLinkType",
    ),
];

const BUN: &[Group] = &[
    (TOP, "logLevel smol telemetry console/depth run/bun run/shell run/silent"),
    (
        &["install/"],
        "registry registry/url scopes/* scopes/*/url ca cafile auto concurrentScripts dev dryRun exact
        frozenLockfile hoistPattern ignoreScripts linker linkWorkspacePackages lockfile/print lockfile/save
        logLevel minimumReleaseAge* optional peer prefer production publicHoistPattern saveTextLockfile
        security/scanner",
    ),
];

const CARGO: &[Group] = &[
    (
        TOP,
        "alias/* build/** cargo-new/vcs doc/** future-incompat-report/** host/** include/** net/** patch/** paths
        profile/** resolver/** source/** target/** term/** unstable/** !build/target-dir !build/build-dir",
    ),
    (
        &["registry/", "registries/*/"],
        "default index protocol *min-publish-age",
    ),
    (
        &["http/"],
        "cainfo check-revoke debug low-speed-limit multiplexing ssl-version/** timeout user-agent",
    ),
];

const PIP: &str = "
    index index-url extra-index-url pypi-url no-index find-links trusted-host cert
    constraint build-constraint require-hashes require-virtualenv uploaded-prior-to no-binary only-binary
    prefer-binary pre no-deps no-build-isolation use-pep517 use-feature use-deprecated upgrade upgrade-strategy
    user break-system-packages compile no-compile no-cache-dir ignore-installed ignore-requires-python
    retries resume-retries timeout default-timeout disable-pip-version-check format no-color no-input
    no-python-version-warning no-warn-* progress-bar quiet root-user-action verbose";

const UV: &[Group] = &[
    (
        &["", "pip/"],
        "index-url extra-index-url index-strategy find-links no-index compile-bytecode exclude-newer
        exclude-newer-package/* fork-strategy link-mode no-binary* no-build* no-sources* only-binary prerelease
        reinstall* resolution torch-backend upgrade*",
    ),
    (
        TOP,
        "add-bounds allow-insecure-host check-url concurrent-* native-tls no-cache offline preview*
        publish-url pypy-install-mirror python-downloads* python-install-mirror python-preference
        required-version system-certs trusted-publishing",
    ),
    (
        &["index/"],
        "name url default explicit format authenticate publish-url ignore-error-codes exclude-newer cache-control/*",
    ),
    (
        &["pip/"],
        "annotation-style break-system-packages emit-* generate-hashes no-annotate no-deps no-header python
        python-platform python-version require-hashes strict system universal verify-hashes",
    ),
];

const MISE: &[Group] = &[
    (
        TOP,
        "min_version/** tools/** settings/** plugins/* alias/** tool_alias/** !tools/*/*env",
    ),
    (
        &["settings/", "settings/*/"],
        "!*_proxy !cache_dir !*credential* !age !sops",
    ),
];

const GO: &str = "
    GOPROXY GONOPROXY GOPRIVATE GOSUMDB GONOSUMDB GOINSECURE GOVCS GOFLAGS GOTOOLCHAIN GO111MODULE GODEBUG
    GOEXPERIMENT GOFIPS140 GOOS GOARCH GO386 GOAMD64 GOARM GOARM64 GOMIPS* GOPPC64 GORISCV64 GOWASM
    CGO_* AR CC CXX FC PKG_CONFIG";

const RUBYGEMS: &str = "
    sources gem install update uninstall backtrace benchmark bulk_threshold concurrent_downloads cooldown
    disable_default_gem_server install_extension_in_lib ipv4_fallback_enabled prevent_update_suggestion
    ssl_ca_cert ssl_verify_mode update_sources verbose";

const BUNDLER: &str = "
    bundle_mirror* bundle_auto_install bundle_clean bundle_cooldown bundle_deployment bundle_disable_*
    bundle_force_ruby_platform bundle_frozen bundle_ignore_* bundle_jobs bundle_lockfile_checksums bundle_only
    bundle_prefer_patch bundle_redirect bundle_retry bundle_silence_* bundle_ssl_ca_cert bundle_ssl_verify_mode
    bundle_timeout bundle_with bundle_without";
