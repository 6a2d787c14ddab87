module demo {
    requires dev.vbash;
}
