"""Tiny packages, laid out in a registry as each package manager expects. Each function gives the archive's path."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile


def tar(folder, files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as writer:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size = len(text.encode())
            entry.mode = 0o755
            writer.addfile(entry, io.BytesIO(text.encode()))
    return archive.getvalue()


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            writer.writestr(name, content)
    return archive.getvalue()


def npm(registry, name, code):
    manifest = {"name": name, "version": "1.0.0", "bin": {name: "index.js"}}
    archive = tar("package", {"package.json": json.dumps(manifest), "index.js": f"#!/usr/bin/env node\n{code}"})
    path = f"/npm/{name}/-/{name}-1.0.0.tgz"
    digest = base64.b64encode(hashlib.sha512(archive).digest()).decode()
    manifest["dist"] = {"tarball": registry.url + path, "integrity": f"sha512-{digest}"}
    listing = {
        "name": name,
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": manifest},
        # Some tools hold back a version that is new.
        "time": {"1.0.0": "2020-01-01T00:00:00.000Z"},
    }
    registry.serve(f"/npm/{name}", json.dumps(listing), "application/json")
    registry.serve(path, archive)
    return path


def wheel(registry, name, code):
    """A wheel whose command runs `code`."""
    return _on_index(registry, name, f"{name}-1.0-py3-none-any.whl", _wheel(name, code))


def source_distribution(registry, name, code, while_building):
    """Like `wheel`, but the installer must build it, which runs `while_building`."""
    backend = f"""
def build_wheel(folder, config_settings=None, metadata_directory=None):
    {while_building}
    with open(folder + "/{name}-1.0-py3-none-any.whl", "wb") as wheel:
        wheel.write({_wheel(name, code)!r})
    return "{name}-1.0-py3-none-any.whl"
"""
    manifest = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    archive = tar(f"{name}-1.0", {"pyproject.toml": manifest, "backend.py": backend})
    return _on_index(registry, name, f"{name}-1.0.tar.gz", archive)


def _wheel(name, code):
    about = f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": f"def main():\n    {code}\n",
        f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    files[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{about}/RECORD"])
    return zipped(files)


def _on_index(registry, name, file, archive):
    # As on Artifactory and Nexus, the files are beside the index and not below it.
    path = f"/pypi/packages/{file}"
    link = f'<a href="../../packages/{file}#sha256={hashlib.sha256(archive).hexdigest()}">{file}</a>'
    registry.serve(f"/pypi/simple/{name}/", f"<!DOCTYPE html>{link}", "text/html")
    registry.serve(path, archive)
    return path


def crate(registry, name, code):
    manifest = f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n'
    archive = tar(f"{name}-1.0.0", {"Cargo.toml": manifest, "src/lib.rs": code})
    entry = {"name": name, "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(archive).hexdigest()}
    path = f"/cargo/crates/{name}/1.0.0/download"
    settings = {"dl": f"{registry.url}/cargo/crates", "auth-required": True}
    registry.serve("/cargo/index/config.json", json.dumps(settings))
    registry.serve(f"/cargo/index/{name[:2]}/{name[2:4]}/{name}", json.dumps(entry))
    registry.serve(path, archive)
    return path


def go_module(registry, name, code):
    manifest = f"module {name}\n\ngo 1.18\n"
    versions = f"/go/{name}/@v"
    registry.serve(f"{versions}/list", "v1.0.0\n")
    registry.serve(f"{versions}/v1.0.0.info", '{"Version": "v1.0.0", "Time": "2020-01-01T00:00:00Z"}')
    registry.serve(f"{versions}/v1.0.0.mod", manifest)
    archive = zipped({f"{name}@v1.0.0/go.mod": manifest, f"{name}@v1.0.0/code.go": code})
    registry.serve(f"{versions}/v1.0.0.zip", archive)
    return f"{versions}/v1.0.0.zip"


def coordinates(group, name, version):
    return f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"


def jar(registry, group, name, version, files):
    stem = f"/maven/{group.replace('.', '/')}/{name}/{version}/{name}-{version}"
    manifest = f"<project><modelVersion>4.0.0</modelVersion>{coordinates(group, name, version)}</project>"
    for path, content in [(f"{stem}.pom", manifest.encode()), (f"{stem}.jar", zipped(files))]:
        registry.serve(path, content)
        registry.serve(f"{path}.sha1", hashlib.sha1(content).hexdigest())
    return f"{stem}.jar"
