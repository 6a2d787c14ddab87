package dev.vbash;

import java.nio.channels.AsynchronousCloseException;
import java.nio.channels.spi.AbstractInterruptibleChannel;

/**
 * One call, which can be stopped before it starts or while it runs.
 *
 * <p>It is a channel because that is the one way to hear of an interrupt while a thread is in native code.
 */
final class Turn extends AbstractInterruptibleChannel {
    private final Gate gate;
    private volatile boolean started;
    private volatile boolean stopped;

    Turn(Gate gate) {
        this.gate = gate;
    }

    static BashException cancelled() {
        return new BashException(BashException.CANCELLED, "execution cancelled");
    }

    void stop() {
        stopped = true;
        gate.stopIfRunning(this);
    }

    boolean isStopped() {
        return stopped;
    }

    boolean hasStarted() {
        return started;
    }

    void watchForInterrupt() {
        started = true;
        begin();
    }

    void endWatch() {
        try {
            end(true);
        } catch (AsynchronousCloseException interrupted) {
            // The call's own result tells whether the interrupt came in time.
        }
    }

    @Override
    protected void implCloseChannel() {
        stop();
    }
}
