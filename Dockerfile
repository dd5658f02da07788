FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/timbre ./cmd/timbre && \
    scripts/notices.sh /out/licenses/THIRD_PARTY_NOTICES && cp LICENSE NOTICE /out/licenses/ && \
    mkdir /data

FROM scratch
COPY --from=build /out/ /
# For PostgreSQL over TLS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
ENV XDG_DATA_HOME=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/timbre"]
CMD ["serve", "--listen", ":8080"]
